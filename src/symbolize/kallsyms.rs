//! The functions of a Linux kernel, from its list of symbols: lines such as `ffffffffc0a01000 t ext4_read\t[ext4]`.

use super::object_file::hex;
use std::io::{self, Read};

use super::fit::same_build_id;
use super::search::{CandidateFile, Catalog, perf_cache};

/// Real lists take up to 30 MiB.
const MOST_BYTES: u64 = 256 << 20;

pub(crate) struct Kallsyms {
    text: String,
    /// Each address, and where the rest of its line starts. Of several at one address the last counts, as in perf.
    symbols: Vec<(u64, usize)>,
}

pub(crate) struct KernelSymbol<'a> {
    pub start: u64,
    pub name: &'a str,
    /// Empty in the kernel proper.
    pub module: &'a str,
}

impl Kallsyms {
    /// The name and the contents of the first list that is of this build, or that the user has named.
    pub(super) fn find(build_id: &str, catalog: &Catalog) -> Option<(String, Self)> {
        let is_filed = |file: &CandidateFile| {
            let directory = file.parts_reversed().into_iter().nth(1);
            directory.is_some_and(|directory| same_build_id(&directory, build_id))
        };
        let filed = catalog.named_like("kallsyms").filter(is_filed);
        let named = catalog.named_directly().filter(|file| file.base_name().contains("kallsyms"));
        let cached = perf_cache(build_id).and_then(|entry| CandidateFile::on_disk(&entry.join("kallsyms")));
        let running =
            is_running(build_id).then(|| CandidateFile { path: "/proc/kallsyms".into(), bytes: None });
        filed.chain(named).chain(cached).chain(running).find_map(|file| {
            let text = io::read_to_string(file.reader().ok()?.take(MOST_BYTES)).ok()?;
            Some((file.name(), Self::parse(text)?))
        })
    }

    /// `None` if it has no addresses. The kernel writes zeros for a reader who may not know them.
    fn parse(text: String) -> Option<Self> {
        let mut symbols = Vec::new();
        let mut start = 0;
        for line in text.split_inclusive('\n') {
            if let Some((digits, _)) = line.split_once(' ')
                && let Ok(address @ 1..) = u64::from_str_radix(digits, 16)
            {
                symbols.push((address, start + digits.len()));
            }
            start += line.len();
        }
        symbols.sort_unstable();
        (!symbols.is_empty()).then_some(Self { text, symbols })
    }

    fn symbol(&self, &(start, offset): &(u64, usize)) -> Option<KernelSymbol<'_>> {
        let mut words = self.text[offset..].lines().next()?.split_ascii_whitespace();
        let is_code = matches!(words.next()?, "t" | "T" | "w" | "W");
        let name = words.next()?;
        let module = words.next().unwrap_or_default().trim_matches(['[', ']']);
        is_code.then_some(KernelSymbol { start, name, module })
    }

    pub(crate) fn address_of(&self, name: &str) -> Option<u64> {
        let mut symbols = self.symbols.iter().filter_map(|entry| self.symbol(entry));
        Some(symbols.find(|symbol| symbol.name == name)?.start)
    }

    /// The function that starts last at or before an address. The list has no sizes.
    pub(crate) fn at(&self, address: u64) -> Option<KernelSymbol<'_>> {
        let after = self.symbols.partition_point(|&(start, _)| start <= address);
        self.symbol(self.symbols[..after].last()?)
    }
}

/// Whether the running kernel has this build id. In its notes, the id follows `GNU\0`.
fn is_running(build_id: &str) -> bool {
    let notes = std::fs::read("/sys/kernel/notes").unwrap_or_default();
    !build_id.is_empty() && hex(&notes).contains(&format!("{}{build_id}", hex(b"GNU\0")))
}
