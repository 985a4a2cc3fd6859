//! The functions of an ELF symbol table, by address.

use std::cmp::Reverse;

use foldhash::HashMap;
use object::read::elf::Sym;
use object::{Endianness, elf, pod};

use super::Symbol;
use super::clues::Machine;
use super::demangle::{MAX_NAME_BYTES, symbol_named};
use super::elf::Elf;

/// How many earlier symbols are tried when the nearest ends too soon; assembly code nests entry points.
const MAX_NESTING: usize = 8;

struct FunctionSymbol {
    start: u64,
    size: u64,
    name_offset: usize,
    binding: elf::SymbolBind,
}

/// A function symbol that covers an address.
#[derive(Clone, Copy)]
pub(super) struct TableSymbol<'a> {
    /// The address of the function's first byte.
    pub start: u64,
    /// The name as the linker knows it, less any `@VERSION`.
    name: &'a [u8],
    suffix: &'static str,
}

impl TableSymbol<'_> {
    /// The function, without a file or lines.
    pub(super) fn symbol(&self) -> Symbol {
        let symbol = symbol_named(&crate::text::decode(self.name));
        if self.suffix.is_empty() {
            symbol
        } else {
            Symbol { name: [&symbol.name, self.suffix].concat().into(), ..symbol }
        }
    }

    /// Gives `symbol` this name if it is a mangled one, which spells out the function's scopes.
    pub(super) fn rename_if_mangled(&self, symbol: &mut Symbol) {
        let Symbol { name, system_name, .. } = self.symbol();
        if !system_name.is_empty() {
            symbol.name = name;
            symbol.system_name = system_name;
        }
    }
}

/// The defined functions of `.symtab` or `.dynsym`, one per address.
pub(super) struct SymbolTable {
    functions: Vec<FunctionSymbol>,
    strings: Vec<u8>,
    /// What follows every name.
    suffix: &'static str,
}

impl SymbolTable {
    /// Reads the table in `section`, if it is there and lists functions.
    pub(super) fn load(file: &mut Elf, section: &str) -> Option<Self> {
        let symbols = file.section(section)?;
        let strings = file.linked_section(section)?;
        let mut functions = match file.headers.word_bytes {
            4 => functions::<elf::Sym32<Endianness>>(file, &symbols),
            _ => functions::<elf::Sym64<Endianness>>(file, &symbols),
        }?;
        // Of aliases, the public one wins: `malloc` over `__libc_malloc`.
        let preference = |function: &FunctionSymbol| {
            let name = name_at(&strings, function.name_offset);
            let underscores = name.iter().take_while(|&&byte| byte == b'_').count();
            (Reverse(function.size), function.binding == elf::STB_LOCAL, underscores, name.len(), name)
        };
        functions
            .sort_unstable_by(|a, b| a.start.cmp(&b.start).then_with(|| preference(a).cmp(&preference(b))));
        functions.dedup_by_key(|function| function.start);
        (!functions.is_empty()).then_some(Self { functions, strings, suffix: "" })
    }

    /// The stubs through which a binary for x86-64 calls into others, named like `memcpy@plt`.
    pub(super) fn of_stubs(file: &mut Elf) -> Option<Self> {
        let is_x86_64 = matches!(file.headers.machine, Machine::X86) && file.headers.word_bytes == 8;
        let targets = is_x86_64.then(|| stub_targets(file))??;
        let mut table = Self { functions: Vec::new(), strings: Vec::new(), suffix: "@plt" };
        for (section, size) in [(".plt", 16), (".plt.sec", 16), (".plt.got", 8)] {
            let Some((range, code)) = file.section_addresses(section).zip(file.section(section)) else {
                continue;
            };
            for (start, stub) in range.step_by(size).zip(code.chunks_exact(size)) {
                if let Some(&name_offset) = slot_of(start, stub).and_then(|slot| targets.get(&slot)) {
                    table.functions.push(FunctionSymbol {
                        start,
                        size: size as u64,
                        name_offset,
                        binding: elf::STB_LOCAL,
                    });
                }
            }
        }
        table.functions.sort_unstable_by_key(|function| function.start);
        table.strings = file.linked_section(".dynsym")?;
        Some(table)
    }

    /// The function whose extent holds `address`. The nearest symbol below is not enough: in `.dynsym`
    /// it would be charged with the static functions that follow it.
    pub(super) fn find(&self, address: u64) -> Option<TableSymbol<'_>> {
        let end = self.functions.partition_point(|function| function.start <= address);
        let mut nearest = self.functions[..end].iter().rev().take(MAX_NESTING);
        let function = nearest.find(|function| address - function.start < function.size)?;
        let name = name_at(&self.strings, function.name_offset);
        (!name.is_empty()).then_some(TableSymbol { start: function.start, name, suffix: self.suffix })
    }
}

fn functions<S: Sym<Endian = Endianness>>(file: &Elf, table: &[u8]) -> Option<Vec<FunctionSymbol>> {
    let endian = file.endian;
    let symbols = pod::slice_from_all_bytes::<S>(table).ok()?.iter();
    let functions = symbols
        .filter(|symbol| matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC))
        .filter(|symbol| !symbol.is_undefined(endian))
        .map(|symbol| FunctionSymbol {
            start: symbol.st_value(endian).into() & !u64::from(file.has_thumb_bit),
            size: symbol.st_size(endian).into(),
            name_offset: symbol.st_name(endian) as usize,
            binding: symbol.st_bind(),
        });
    Some(functions.filter(|function| function.size > 0).collect())
}

/// By the address of each slot that the loader fills in, where the name of its symbol is.
fn stub_targets(file: &mut Elf) -> Option<HashMap<u64, usize>> {
    let endian = file.endian;
    let symbols = file.section(".dynsym")?;
    let symbols = pod::slice_from_all_bytes::<elf::Sym64<Endianness>>(&symbols).ok()?;
    let mut targets = HashMap::default();
    for section in [".rela.plt", ".rela.dyn"].map(|name| file.section(name).unwrap_or_default()) {
        for relocation in pod::slice_from_all_bytes::<elf::Rela64<Endianness>>(&section).ok()? {
            let index = relocation.r_sym(endian, false) as usize;
            if let Some(symbol) = symbols.get(index).filter(|_| index > 0) {
                targets.insert(relocation.r_offset.get(endian), symbol.st_name(endian) as usize);
            }
        }
    }
    Some(targets)
}

/// The slot through which the stub at `start` jumps.
fn slot_of(start: u64, stub: &[u8]) -> Option<u64> {
    // `jmp *DISTANCE(%rip)`, perhaps after `endbr64` and `bnd`.
    let jump = stub.windows(2).take(6).position(|bytes| bytes == [0xff, 0x25])?;
    let distance = i32::from_le_bytes(*stub.get(jump + 2..)?.first_chunk()?);
    start.checked_add_signed(jump as i64 + 6 + i64::from(distance))
}

fn name_at(strings: &[u8], offset: usize) -> &[u8] {
    let rest = strings.get(offset..).unwrap_or_default();
    let rest = &rest[..rest.len().min(MAX_NAME_BYTES)];
    &rest[..memchr::memchr2(0, b'@', rest).unwrap_or(rest.len())]
}
