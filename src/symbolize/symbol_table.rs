//! The functions of a symbol table, by address.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;
use object::read::macho::LoadCommandVariant;
use object::{
    Architecture, Object, ObjectSection, ObjectSegment, ObjectSymbol, ObjectSymbolTable, RelocationTarget,
    SymbolKind,
};

use super::object_file::{Parsed, section_addresses};
use crate::text::decode;

/// How many earlier symbols are tried when the nearest ends too soon; assembly code nests entry points.
const MAX_NESTING: usize = 8;

pub(super) struct TableSymbol {
    /// The address of the function's first byte.
    pub start: u64,
    size: u64,
    /// The name as the linker knows it, less any `@VERSION`.
    pub name: Box<str>,
    is_local: bool,
}

/// Sorted, and one per address.
pub(super) struct SymbolTable(Vec<TableSymbol>);

impl SymbolTable {
    /// The defined functions among a file's symbols, if there are any.
    pub(super) fn of<'a>(
        parsed: &Parsed,
        symbols: impl Iterator<Item = impl ObjectSymbol<'a>>,
    ) -> Option<Self> {
        let mach_o_sizes = mach_o_sizes(parsed);
        // On 32-bit Arm the lowest bit of a function symbol selects Thumb code and is not part of its address.
        let thumb_bit = u64::from(parsed.architecture() == Architecture::Arm);
        let functions = symbols.filter(|symbol| symbol.kind() == SymbolKind::Text && !symbol.is_undefined());
        Self::new(Vec::from_iter(functions.filter_map(|symbol| {
            let start = symbol.address() & !thumb_bit;
            let name = symbol.name_bytes().ok()?.split(|&byte| byte == b'@').next()?;
            let (name, size) = match &mach_o_sizes {
                Some(sizes) => (name.strip_prefix(b"_").unwrap_or(name), *sizes.get(&start)?),
                None => (name, symbol.size()),
            };
            let function =
                TableSymbol { start, size, name: decode(name).into(), is_local: symbol.is_local() };
            (size > 0 && !name.is_empty()).then_some(function)
        })))
    }

    /// The stubs through which a binary for x86-64 calls into others, named like `memcpy@plt`.
    pub(super) fn of_stubs(parsed: &Parsed) -> Option<Self> {
        let symbols =
            parsed.dynamic_symbol_table().filter(|_| parsed.architecture() == Architecture::X86_64)?;
        // By the address of each slot that the loader fills in, its symbol.
        let targets: HashMap<_, _> =
            parsed.dynamic_relocations()?.map(|(slot, it)| (slot, it.target())).collect();
        let mut stubs = Vec::new();
        for (name, size) in [(".plt", 16), (".plt.sec", 16), (".plt.got", 8)] {
            let Some(section) = parsed.section_by_name(name) else { continue };
            let starts = section_addresses(parsed, name)?.step_by(size);
            for (stub, start) in section.data().ok()?.chunks_exact(size).zip(starts) {
                if let Some(&RelocationTarget::Symbol(symbol)) =
                    slot_of(start, stub).and_then(|at| targets.get(&at))
                {
                    let name = format!("{}@plt", symbols.symbol_by_index(symbol).ok()?.name().ok()?).into();
                    stubs.push(TableSymbol { start, size: size as u64, name, is_local: true });
                }
            }
        }
        Self::new(stubs)
    }

    fn new(mut functions: Vec<TableSymbol>) -> Option<Self> {
        // Of aliases, the public one wins: `malloc` over `__libc_malloc`.
        fn preference(TableSymbol { size, is_local, name, .. }: &TableSymbol) -> impl Ord {
            let underscores = name.bytes().take_while(|&byte| byte == b'_').count();
            (Reverse(*size), *is_local, underscores, name.len(), name)
        }
        functions
            .sort_unstable_by(|a, b| a.start.cmp(&b.start).then_with(|| preference(a).cmp(&preference(b))));
        functions.dedup_by_key(|function| function.start);
        (!functions.is_empty()).then_some(Self(functions))
    }

    /// The function whose extent holds `address`. The nearest symbol below is not enough: in `.dynsym`
    /// it would be charged with the static functions that follow it.
    pub(super) fn find(&self, address: u64) -> Option<&TableSymbol> {
        let end = self.0.partition_point(|function| function.start <= address);
        self.0[..end].iter().rev().take(MAX_NESTING).find(|function| address - function.start < function.size)
    }
}

/// Mach-O's symbols have no sizes, but even a stripped binary lists where each of its functions starts.
fn mach_o_sizes(parsed: &Parsed) -> Option<HashMap<u64, u64>> {
    let Parsed::MachO64(file) = parsed else { return None };
    let base = parsed.segments().find(|segment| segment.name() == Ok(Some("__TEXT")))?.address();
    let listed = file.macho_load_commands().ok()?.flatten().find_map(|command| match command.variant() {
        Ok(LoadCommandVariant::LinkeditData(data)) => {
            data.function_starts(file.endian(), file.data(), base).ok()
        }
        _ => None,
    });
    let starts = listed?.map_while(Result::ok).chain([section_addresses(parsed, ".text")?.end]);
    Some(starts.tuple_windows().map(|(start, next)| (start, next.saturating_sub(start))).collect())
}

/// The slot through which the stub at `start` jumps.
fn slot_of(start: u64, stub: &[u8]) -> Option<u64> {
    // `jmp *DISTANCE(%rip)`, perhaps after `endbr64` and `bnd`.
    let jump = stub.windows(2).take(6).position(|bytes| bytes == [0xff, 0x25])?;
    let distance = i32::from_le_bytes(*stub.get(jump + 2..)?.first_chunk()?);
    start.checked_add_signed(jump as i64 + 6 + i64::from(distance))
}
