//! The fixtures come from `tests/data/native/symbols/build.sh` and `build-others.sh`.
//! Expected chains are llvm-symbolizer's;
//! other offsets and lines are read off `nm`, `readelf` and the sources.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::demangle::symbol_named;
use super::{CandidateFile, Clues, Finding, Region, Symbol, Symbolizer};

const PIE_BUILD_ID: &str = "9070c9df3dc375302e496440c0481b1b63980892";
/// Offsets in `pie`: `stir` out of line, `stir` inlined into the static `hidden`, and `exported`.
const STIR: u64 = 826;
const STIR_IN_HIDDEN: u64 = 844;
const EXPORTED: u64 = 868;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/native/symbols").join(name)
}

fn on_disk(path: PathBuf) -> CandidateFile {
    CandidateFile { path, bytes: None }
}

fn bytes(name: &str) -> Vec<u8> {
    fs::read(fixture(name)).unwrap()
}

/// An archive with these (member, fixture) pairs.
fn archive(members: &[(&str, &str)]) -> Symbolizer {
    let member = |&(name, from): &(&str, &str)| CandidateFile {
        path: format!("run.zip:{name}").into(),
        bytes: Some(bytes(from).into()),
    };
    Symbolizer::new(members.iter().map(member).collect())
}

/// The code of every fixture lies in the first page of its file.
fn mapping(path: &str) -> Region {
    Region { path: path.into(), end: 0x1000, ..Region::default() }
}

fn names(symbolizer: &Symbolizer, mapping: &Region, offset: u64) -> Vec<String> {
    symbolizer.resolve(mapping, &[offset]).chains[0].iter().map(|symbol| symbol.name.to_string()).collect()
}

fn refusal(symbolizer: &Symbolizer) -> String {
    match symbolizer.findings().as_slice() {
        [Finding::Refused { reason, .. }] => reason.clone(),
        other => panic!("expected one refusal, found {other:?}"),
    }
}

fn assert_agrees_with_llvm(symbolizer: &Symbolizer, reference: &str) {
    let expected = fs::read_to_string(fixture(&format!("{reference}.expected"))).unwrap();
    for line in expected.lines() {
        let (offset, chain) = line.split_once(' ').unwrap();
        let resolved = symbolizer.resolve(&mapping("/gone/app"), &[offset.parse().unwrap()]);
        let frames = resolved.chains[0].iter().map(|s| format!("{} {}:{}", s.name, s.file, s.line));
        assert_eq!(frames.collect::<Vec<_>>().join(" "), chain, "{offset}: {:?}", symbolizer.findings());
    }
}

#[test]
fn every_layout_agrees_with_llvm() {
    for binary in ["pie", "fixed", "lld", "i386"] {
        assert_agrees_with_llvm(&archive(&[("app", binary)]), binary);
    }
}

/// The same for addresses above the base of a binary, whose recorded path is given.
fn assert_relative_agree(symbolizer: &Symbolizer, path: &str, reference: &str) {
    let region = Region { path: path.into(), ..Region::default() };
    let expected = fs::read_to_string(fixture(&format!("{reference}.expected"))).unwrap().replace("/./", "/");
    // The PDB has the lines 3 and 4 at these addresses. LLVM takes the first there, and the last in DWARF.
    let expected = expected.replace("4128 hidden /srv/app/work.c:3", "4128 hidden /srv/app/work.c:4");
    let expected = expected.replace("4176 stir /srv/app/work.h:3", "4176 stir /srv/app/work.h:4");
    assert!(expected.lines().count() > 20);
    for line in expected.lines() {
        let (address, chain) = line.split_once(' ').unwrap();
        let mut offsets = [address.parse().unwrap()];
        symbolizer.to_file_offsets(&region, &mut offsets);
        let resolved = symbolizer.resolve(&region, &offsets);
        let frames = resolved.chains[0].iter().map(|s| format!("{} {}:{}", s.name, s.file, s.line));
        assert_eq!(frames.collect::<Vec<_>>().join(" "), chain, "{address}: {:?}", symbolizer.findings());
    }
}

#[test]
fn split_dwarf_a_dsym_and_a_pdb_agree_with_llvm_in_an_archive_and_beside_their_binaries() {
    for (binary, debug_path, debug_file) in [
        ("split-gcc", "split-gcc-work.dwo", "split-gcc-work.dwo"),
        ("split-gcc4", "split-gcc4-work.dwo", "split-gcc4-work.dwo"),
        ("split-clang", "split-clang-work.dwo", "split-clang-work.dwo"),
        ("split-clang", "app.dwp", "split-clang.dwp"),
        ("mach-o", "app.dSYM/Contents/Resources/DWARF/app-1f", "mach-o.dwarf"),
        ("pe.exe", "pe.pdb", "pe.pdb"),
    ] {
        assert_relative_agree(&archive(&[("app", binary), (debug_path, debug_file)]), "/gone/app", binary);
        let directory = tempfile::tempdir().unwrap();
        let [app, debug_path] = ["app", debug_path].map(|path| directory.path().join(path));
        fs::create_dir_all(debug_path.parent().unwrap()).unwrap();
        fs::write(debug_path, bytes(debug_file)).unwrap();
        fs::write(&app, bytes(binary)).unwrap();
        assert_relative_agree(&Symbolizer::new(Vec::new()), app.to_str().unwrap(), binary);
    }
}

#[test]
fn a_split_unit_gives_first_lines_unless_it_is_of_another_build() {
    let functions = |dwo| {
        let symbolizer = archive(&[("app", "split-clang"), ("split-clang-work.dwo", dwo)]);
        let chain = symbolizer.resolve(&mapping("/gone/app"), &[610]).chains.remove(0);
        Vec::from_iter(chain.iter().map(|symbol| format!("{} {}", symbol.name, symbol.first_line)))
    };
    assert_eq!(functions("split-clang-work.dwo"), ["stir 3", "exported 8"]);
    assert_eq!(functions("split-gcc-work.dwo"), ["exported 0"]);
}

#[test]
fn damaged_debug_files_of_other_kinds_only_lose_names() {
    for (binary, path, debug_file, offset) in [
        ("split-clang", "app.dwp", "split-clang.dwp", 610),
        ("mach-o", "DWARF/app", "mach-o.dwarf", 944),
        ("pe.exe", "pe.pdb", "pe.pdb", 0x430),
    ] {
        let whole = bytes(debug_file);
        let binary = bytes(binary);
        // Most of a PDB is what fills its pages.
        let is_used =
            |&at: &usize| whole[at.saturating_sub(3)..=at].iter().any(|&byte| byte != 0 && byte != 0xff);
        for position in (0..whole.len()).filter(is_used) {
            let mut damaged = whole.clone();
            damaged[position] = if position % 3 == 0 { 0 } else { 0xff };
            let member =
                |name: &str, bytes: &[u8]| CandidateFile { path: name.into(), bytes: Some(bytes.into()) };
            let symbolizer = Symbolizer::new(vec![member("app", &binary), member(path, &damaged)]);
            let region = Region { path: "/gone/app".into(), ..Region::default() };
            assert_eq!(symbolizer.resolve(&region, &[offset]).chains.len(), 1);
        }
    }
}

#[test]
fn compressed_sections_are_read() {
    for binary in ["pie-zlib", "pie-zlib-gnu", "pie-zstd"] {
        assert_agrees_with_llvm(&archive(&[("app", binary)]), "pie");
    }
}

#[test]
fn separate_debug_information_is_found() {
    for members in [
        [("app", "pie-linked"), ("debug/linked.sym", "linked.sym")],
        [("app", "pie-dynsym"), ("other-name.debug", "pie.debug")],
        [("app", "pie-dynsym"), ("unstripped/app", "pie")],
        [("app", "pie-dwz"), ("shared.dwz", "shared.dwz")],
    ] {
        assert_agrees_with_llvm(&archive(&members), "pie");
    }
}

#[test]
fn a_directory_is_searched_with_its_hidden_build_id_tree() {
    let directory = tempfile::tempdir().unwrap();
    let filed = directory.path().join(".build-id").join(&PIE_BUILD_ID[..2]);
    fs::create_dir_all(&filed).unwrap();
    fs::write(filed.join(format!("{}.debug", &PIE_BUILD_ID[2..])), bytes("pie.debug")).unwrap();
    fs::write(directory.path().join("app"), bytes("pie-dynsym")).unwrap();
    assert_agrees_with_llvm(&Symbolizer::new(vec![on_disk(directory.path().into())]), "pie");
}

#[test]
fn the_recorded_path_and_the_debug_file_beside_it_need_no_option() {
    let path = fixture("pie-linked");
    let chain = names(&Symbolizer::new(Vec::new()), &mapping(path.to_str().unwrap()), STIR_IN_HIDDEN);
    assert_eq!(chain, ["stir", "hidden"]);
}

#[test]
fn a_linked_file_with_another_checksum_is_not_used() {
    let symbolizer = archive(&[("app", "pie-linked"), ("linked.sym", "lld")]);
    assert!(names(&symbolizer, &mapping("/gone/app"), STIR_IN_HIDDEN).is_empty());
}

#[test]
fn symbol_tables_name_what_they_list_and_no_more() {
    for (binary, source, hidden) in [
        ("pie-symtab", ".symtab", &["hidden"][..]),
        ("pie-mini", "MiniDebugInfo", &["hidden"]),
        ("pie-dynsym", ".dynsym", &[]),
    ] {
        let symbolizer = archive(&[("app", binary)]);
        assert_eq!(names(&symbolizer, &mapping("/gone/app"), STIR_IN_HIDDEN), hidden);
        assert_eq!(names(&symbolizer, &mapping("/gone/app"), EXPORTED), ["exported"]);
        // `_start` is the last function: 0x1b bytes at 0x385.
        assert!(names(&symbolizer, &mapping("/gone/app"), 0x3a0).is_empty());
        let used = Finding::Used {
            mapping: "/gone/app".into(),
            binary: "run.zip:app".into(),
            source: source.into(),
        };
        assert_eq!(symbolizer.findings(), [used]);
    }
}

#[test]
fn a_function_is_the_same_inlined_or_not() {
    let resolved = archive(&[("app", "pie")]).resolve(&mapping("/gone/app"), &[STIR, STIR_IN_HIDDEN]);
    let stir = Symbol {
        name: "stir".into(),
        file: "/src/work.h".into(),
        first_line: 3,
        line: 4,
        ..Symbol::default()
    };
    assert_eq!([&resolved.chains[0][0], &resolved.chains[1][0]], [&stir, &stir]);
    assert_eq!(resolved.build_id, PIE_BUILD_ID);
}

#[test]
fn cpp_functions_are_qualified_and_overloads_stay_apart() {
    let offsets: Vec<u64> = (0..0x1000).collect();
    let resolved = archive(&[("lib.so", "libkinds.so")]).resolve(&mapping("/gone/lib.so"), &offsets);
    let symbols = resolved.chains.iter().flat_map(|chain| chain.iter());
    let mut functions: Vec<_> = symbols.map(|s| (s.first_line, &*s.name, &*s.system_name)).collect();
    functions.sort_unstable();
    functions.dedup();
    let expected = [
        (0, "geo::Mesh::area@plt", "_ZNK3geo4Mesh4areaEi"),
        (4, "geo::Mesh::area", "_ZNK3geo4Mesh4areaEi"),
        (6, "geo::scale", "_ZN3geo5scaleEi"),
        (7, "geo::scale", "_ZN3geo5scaleEl"),
        (9, "geo::(anonymous namespace)::both", ""),
        (10, "geo::(anonymous namespace)::alone", "_ZN3geo12_GLOBAL__N_15aloneEi"),
        (12, "plain", ""),
    ];
    assert_eq!(functions, expected);
}

/// The distinct names, files and lines in the code of a library, from each offset of its first page.
fn frames_of(library: &str) -> BTreeSet<(String, String, u32)> {
    let offsets: Vec<u64> = (0..0x1000).collect();
    let resolved = archive(&[("lib.so", library)]).resolve(&mapping("/gone/lib.so"), &offsets);
    let symbols = resolved.chains.iter().flat_map(|chain| chain.iter()).filter(|symbol| symbol.line > 0);
    symbols.map(|symbol| (symbol.name.to_string(), symbol.file.to_string(), symbol.line)).collect()
}

#[test]
fn line_tables_alone_give_qualified_names_files_and_lines() {
    let frames = frames_of("libtables.so");
    for (name, file, line) in [
        ("tables::Cart::total", "/src/tables.rs", 15),
        ("tables::Order::total", "/src/tables.rs", 22),
        // Nothing records the module of an inlined function.
        ("taxed", "/src/tax.rs", 3),
        ("checkout", "/src/tables.rs", 28),
    ] {
        assert!(frames.contains(&(name.into(), file.into(), line)), "{name} is not in {frames:?}");
    }
    let functions: BTreeSet<_> = frames.iter().map(|(name, file, _)| (name, file)).collect();
    assert_eq!(functions.len(), 4, "{functions:?}");
}

#[test]
fn names_lose_parameters_hashes_and_clone_suffixes() {
    for (mangled, name) in [
        ("_ZN3geo4MeshclEl", "geo::Mesh::operator()"),
        ("_ZN3geo5totalIfEET_l", "geo::total<float>"),
        ("_ZN3geo5scaleEi.cold", "geo::scale"),
        ("_ZZ3runvENKUllE_clEl", "run()::{lambda(long)#1}::operator()"),
        ("_Znwm", "operator new"),
        ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
        ("_RNvNtCs1234_4shop4cart5total", "shop::cart::total"),
        ("_Zebra", "_Zebra"),
    ] {
        assert_eq!(&*symbol_named(mangled).name, name);
    }
}

#[test]
fn a_binary_that_does_not_fit_is_refused() {
    let app = || mapping("/gone/app");
    for (binary, mapping, reason) in [
        ("pie", Region { build_id: "00ff".into(), ..app() }, "build id"),
        ("pie", Region { clues: Clues { word_bytes: Some(4), ..Clues::default() }, ..app() }, "64-bit"),
        ("pie", Region { end: 0x9000, ..app() }, "file offsets"),
        ("pie", Region { file_offset: 0x1000, ..app() }, "file offsets"),
        ("pie.debug", app(), "no code"),
        ("work.c", app(), "not an ELF"),
    ] {
        let symbolizer = archive(&[("app", binary)]);
        assert!(names(&symbolizer, &mapping, EXPORTED).is_empty());
        assert!(refusal(&symbolizer).contains(reason), "{reason}");
    }
}

#[test]
fn the_fitting_file_with_the_longest_common_suffix_wins() {
    let symbolizer = archive(&[("a/app", "lld"), ("b/bin/app", "pie"), ("v2/bin/app", "i386")]);
    let resolved = symbolizer.resolve(
        &Region { clues: Clues { word_bytes: Some(8), ..Clues::default() }, ..mapping("/gone/v2/bin/app") },
        &[],
    );
    assert_eq!(resolved.build_id, PIE_BUILD_ID);
}

#[test]
fn a_recorded_build_id_finds_a_binary_under_any_name() {
    let symbolizer = archive(&[("app", "lld"), ("renamed", "pie")]);
    let mapping = Region { build_id: PIE_BUILD_ID.into(), ..mapping("/gone/app") };
    assert_eq!(names(&symbolizer, &mapping, EXPORTED), ["exported"]);
}

#[test]
fn a_debug_file_alone_gives_the_names_of_its_binary() {
    let with_binary = archive(&[("app", "pie")]).resolve(&mapping("/gone/app"), &[EXPORTED]);
    let recorded = Region { build_id: with_binary.build_id.clone(), ..mapping("/gone/app") };
    let debug_file = archive(&[("other.debug", "pie.debug")]);
    assert!(!with_binary.chains[0].is_empty());
    assert_eq!(debug_file.resolve(&recorded, &[EXPORTED]).chains, with_binary.chains);
    assert!(names(&debug_file, &Region { end: 0x9000, ..recorded }, EXPORTED).is_empty());
}

#[test]
fn a_named_program_stands_for_the_main_executable_only() {
    let named = |files: &[&str]| Symbolizer::new(files.iter().map(|file| on_disk(fixture(file))).collect());
    let main = Region { is_main: true, ..mapping("/gone/app") };
    assert_eq!(names(&named(&["libkinds.so", "pie"]), &main, EXPORTED), ["exported"]);
    assert!(names(&named(&["pie"]), &mapping("/gone/app"), EXPORTED).is_empty());
    assert!(names(&named(&["pie", "fixed"]), &main, EXPORTED).is_empty());
}

#[cfg(unix)]
#[test]
fn a_symlink_matches_by_its_target() {
    let directory = tempfile::tempdir().unwrap();
    let link = directory.path().join("python3");
    std::os::unix::fs::symlink(fixture("pie"), &link).unwrap();
    assert_eq!(names(&Symbolizer::new(vec![on_disk(link)]), &mapping("/gone/pie"), EXPORTED), ["exported"]);
}

#[cfg(unix)]
#[test]
fn a_recorded_fifo_is_not_opened() {
    let directory = tempfile::tempdir().unwrap();
    let fifo = directory.path().join("app").to_str().unwrap().to_owned();
    assert!(std::process::Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let symbolizer = Symbolizer::new(Vec::new());
    assert!(names(&symbolizer, &mapping(&fifo), EXPORTED).is_empty());
    assert_eq!(symbolizer.findings(), [Finding::Missing { mapping: fifo }]);
}

#[test]
fn an_implausibly_compressed_section_is_dropped() {
    assert!(super::object_file::inflate(std::io::repeat(0), 100).is_none());
}

#[test]
fn damaged_binaries_never_panic() {
    let offsets = [0, STIR, STIR_IN_HIDDEN, EXPORTED, 0x350, u64::MAX];
    let try_out = |bytes: &[u8]| {
        let location = CandidateFile { path: "app".into(), bytes: Some(bytes.into()) };
        assert_eq!(Symbolizer::new(vec![location]).resolve(&mapping("/gone/app"), &offsets).chains.len(), 6);
    };
    for whole in ["pie", "libkinds.so", "pie-zstd"].map(bytes) {
        for position in 0..whole.len() {
            try_out(&whole[..position]);
            for byte in [0, 0xff] {
                let mut damaged = whole.clone();
                damaged[position] = byte;
                try_out(&damaged);
            }
        }
    }
}
