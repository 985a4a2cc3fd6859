//! Stacks from the registers and stack copies of `--call-graph dwarf`.
//!
//! framehop wants an unwinder for each address space. Here one serves all processes: every region gets
//! 4 GiB of a space that is made up, and an address is moved there before it is looked up.

use std::collections::BTreeSet;
use std::sync::Arc;

use framehop::aarch64::{CacheAarch64, PtrAuthMask, UnwindRegsAarch64, UnwinderAarch64};
use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{FrameAddress, Module};

use super::features::Features;
use super::processes::{Code, Process};
use super::records::UserState;
use crate::formats::reading::native::Region;
use crate::ir::Map;
use crate::symbolize::{Symbolizer, UnwindTables};

type Data = Arc<[u8]>;

/// A copy of a stack has at most 64 KiB, and a frame takes some of them.
const MAX_FRAMES: usize = 8192;

/// An unwinder, and the rules that it has worked out.
struct Engine<U: framehop::Unwinder> {
    unwinder: U,
    cache: U::Cache,
    /// The tables of each region that has been met.
    tables: Map<u32, Option<Arc<UnwindTables>>>,
}

/// What a sample's addresses mean.
pub(super) struct Space<'a> {
    pub process: &'a Process,
    pub regions: &'a [Region],
    pub features: &'a Features,
    pub symbolizer: &'a Symbolizer,
}

#[derive(Default)]
pub(super) struct Unwinder {
    x86_64: Option<Engine<UnwinderX86_64<Data>>>,
    aarch64: Option<Engine<UnwinderAarch64<Data>>>,
    /// The binaries at which stacks ended early.
    missing: BTreeSet<String>,
    has_met_other_architecture: bool,
}

impl UserState<'_> {
    /// By perf's number for it.
    fn register(&self, number: u32) -> Option<u64> {
        let mut registers = self.registers;
        registers.take(8 * u64::from((self.mask & ((1 << number) - 1)).count_ones()))?;
        registers.u64().filter(|_| self.mask >> number & 1 == 1)
    }
}

impl Unwinder {
    /// Gives `found` the address of each frame, leaf first. That of a caller is inside its call.
    pub(super) fn unwind(&mut self, state: UserState, space: &Space, found: impl FnMut(u64)) {
        self.has_met_other_architecture |= self.try_unwind(state, space, found).is_none();
    }

    fn try_unwind(&mut self, state: UserState, space: &Space, found: impl FnMut(u64)) -> Option<()> {
        // A recording that was not finished names no architecture, but perf takes the same registers each time.
        let architecture = match (&*space.features.architecture, state.mask) {
            ("", 0xff_0fff) => "x86_64",
            ("", 0x1_ffff_ffff) => "aarch64",
            (name, _) => name,
        };
        match architecture {
            "x86_64" if state.is_64_bit => {
                let [bp, sp, ip] = [state.register(6)?, state.register(7)?, state.register(8)?];
                let engine =
                    self.x86_64.get_or_insert_with(|| Engine::new(UnwinderX86_64::new(), CacheX86_64::new()));
                let start = Start { registers: UnwindRegsX86_64::new(ip, sp, bp), ip, sp };
                engine.walk(start, state, space, &mut self.missing, found);
            }
            "aarch64" | "arm64" if state.is_64_bit => {
                let [fp, lr, sp, ip] =
                    [state.register(29)?, state.register(30)?, state.register(31)?, state.register(32)?];
                // Above an address's 48 bits there may be a signature.
                let mask = PtrAuthMask(u64::MAX >> 16);
                let engine = self
                    .aarch64
                    .get_or_insert_with(|| Engine::new(UnwinderAarch64::new(), CacheAarch64::new()));
                let start =
                    Start { registers: UnwindRegsAarch64::new_with_ptr_auth_mask(mask, lr, sp, fp), ip, sp };
                engine.walk(start, state, space, &mut self.missing, found);
            }
            _ => return None,
        }
        Some(())
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for path in &self.missing {
            // The kernel's own code, such as `[vdso]`, is in no file.
            let advice = if path.starts_with('[') { "" } else { "; pass it with the option `symbols`" };
            warnings.push(format!("stacks end at {path}, since unwinding needs that binary{advice}"));
        }
        if self.has_met_other_architecture {
            let via_text = super::VIA_TEXT;
            warnings.push(format!(
                "only x86-64 and AArch64 stacks are unwound, so callers are missing; {via_text}"
            ));
        }
        warnings
    }
}

struct Start<Registers> {
    registers: Registers,
    ip: u64,
    sp: u64,
}

impl<U: framehop::Unwinder<Module = Module<Data>>> Engine<U> {
    fn new(unwinder: U, cache: U::Cache) -> Self {
        Self { unwinder, cache, tables: Map::default() }
    }

    fn walk(
        &mut self,
        start: Start<U::UnwindRegs>,
        state: UserState,
        space: &Space,
        missing: &mut BTreeSet<String>,
        mut found: impl FnMut(u64),
    ) {
        let Start { mut registers, ip, sp } = start;
        let mut read_stack = |address: u64| {
            let mut stack = state.stack;
            stack.take(address.wrapping_sub(sp)).and_then(|_| stack.u64()).ok_or(())
        };
        let mut address = ip;
        for depth in 0..MAX_FRAMES {
            let code = space.process.code_at(address);
            if depth > 0 && code == Code::Unmapped {
                return;
            }
            found(address);
            let Code::InFile(place) = code else { return };
            let base = (u64::from(place.region) + 1) << 32;
            let tables = self.tables.entry(place.region).or_insert_with(|| {
                let region = space.features.with_build_id(&space.regions[place.region as usize]);
                let tables = space.symbolizer.unwind_tables(&region);
                match &tables {
                    Some(tables) => self.unwinder.add_module(tables.module_at(base)),
                    None => _ = missing.insert(region.path),
                }
                tables
            });
            let Some(relative) = tables.as_ref().and_then(|tables| tables.relative_address(place.offset))
            else {
                return;
            };
            let moved = base + u64::from(relative);
            let frame = match FrameAddress::from_return_address(moved + 1) {
                Some(after_call) if depth > 0 => after_call,
                _ => FrameAddress::from_instruction_pointer(moved),
            };
            match self.unwinder.unwind_frame(frame, &mut registers, &mut self.cache, &mut read_stack) {
                Ok(Some(return_address @ 1..)) => address = return_address - 1,
                _ => return,
            }
        }
    }
}
