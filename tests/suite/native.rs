//! gperftools profiles, named from the fixture binaries. The expected names are binutils'.

use crate::support::*;

/// A CPU profile at 100 Hz of one binary that is mapped whole at `base`.
fn profile(base: u64, path: &str, records: &[(u64, &[u64])]) -> Vec<u8> {
    let mut words = vec![0, 3, 0, 10_000, 0];
    for (count, offsets) in records {
        words.extend(
            [*count, offsets.len() as u64].into_iter().chain(offsets.iter().map(|offset| base + offset)),
        );
    }
    let map = format!("{:x}-{:x} r-xp 00000000 08:01 1 {path}\n", base, base + 0x1000);
    words.into_iter().chain([0, 1, 0]).flat_map(u64::to_le_bytes).chain(map.bytes()).collect()
}

/// Two runs under ASLR of `_start` calling `exported`, and how they show without names.
fn runs() -> (Dir, String) {
    let dir = Dir::with("bin/pie", fixture("native/symbols/pie"));
    let symbols = dir.sh("nm bin/pie").exits(0).stdout;
    let offset = |name: &str| {
        u64::from_str_radix(
            &symbols.lines().find(|line| line.ends_with(&format!(" {name}"))).unwrap()[..16],
            16,
        )
        .unwrap()
    };
    let leaf = offset("exported");
    let start = offset("_start");
    // A return address is one past its call, and the second run repeats its leaf.
    let dir = dir.and("runs/a", profile(0x5500_0000, "/gone/pie", &[(3, &[leaf, start + 1])]));
    (
        dir.and("runs/b", profile(0x7700_0000, "/gone/pie (deleted)", &[(2, &[leaf, leaf, start + 1])])),
        format!("pie+{start:#x};pie+{leaf:#x} 50000000\n"),
    )
}

#[test]
fn runs_under_aslr_merge_by_function() {
    let (dir, _) = runs();
    assert_eq!(dir.collapsed("runs --symbols bin"), "_start;exported 50000000\n");
    dir.sh("tar czf bin.tgz bin && rm -r bin").exits(0);
    assert_eq!(dir.collapsed("runs --symbols bin.tgz"), "_start;exported 50000000\n");
}

#[test]
fn without_the_binary_addresses_are_kept_for_later() {
    let (dir, bare) = runs();
    dir.run("runs -o later.pb.gz")
        .exits(0)
        .says("100.0% of self cpu")
        .says("pie (100.0%, not found)")
        .says("--symbols");
    assert_eq!(dir.collapsed("runs"), bare);
    assert_eq!(dir.collapsed("runs --drop unresolved"), "[no stack] 50000000\n");
    assert_eq!(dir.collapsed("later.pb.gz --symbols bin/pie"), "_start;exported 50000000\n");
}

#[test]
fn a_binary_that_does_not_fit_gives_addresses_and_a_warning() {
    for binary in [fixture("native/symbols/i386"), fixture("native/symbols/pie")[..100].to_vec()] {
        let (dir, bare) = runs();
        let done = dir
            .and("bin/pie", binary)
            .run("runs --symbols bin --to collapsed -o -")
            .exits(0)
            .says("bin/pie is not used");
        assert_eq!(done.stdout, bare);
    }
}

#[test]
fn a_path_in_a_profile_is_opened_only_if_it_is_a_regular_file() {
    let dir = Dir::new();
    let pipe = dir.path("pipe").display().to_string();
    let dir = dir.and("a", profile(0, &pipe, &[(1, &[0x10])]));
    dir.sh("mkfifo pipe && perl -e 'alarm 60; exec @ARGV' profconv a").exits(0).shows("pipe+0x10");
}

#[test]
fn code_that_is_mapped_in_several_pieces_is_one_mapping() {
    let (dir, _) = runs();
    let whole = dir.read("runs/a");
    let map_start = whole.windows(9).position(|text| text == b"55000000-").unwrap();
    let map = "55000000-55000400 r-xp 00000000 08:01 1 /gone/pie\n55000400-55001000 r-xp 00000400 08:01 1 /gone/pie\n";
    let dir = dir.and("split", [&whole[..map_start], map.as_bytes()].concat());
    assert_eq!(dir.collapsed("split --symbols bin"), "_start;exported 30000000\n");
}

#[test]
fn the_warning_on_unnamed_addresses_is_about_real_cost_and_gives_advice_that_works() {
    let stray_caller = "a 7 1.5: 9 cycles:\n\ta1 f (/x)\n\t5541f689495641d7 [unknown] ([unknown])\n";
    let done = Dir::with("input", stray_caller).run("input").exits(0);
    assert!(!done.stderr.contains("without a name"), "{}", done.stderr);

    let unnamed_leaf = "a 7 1.5: 9 cycles:\n\ta1 [unknown] (/lib/y.so)\n";
    let done =
        Dir::with("input", unnamed_leaf).run("input").says("y.so (100.0%)").says("make the input again");
    assert!(!done.stderr.contains("--symbols"), "{}", done.stderr);
}

/// `oven` mapped as the loader does, with samples in `knead` below the return addresses in `bake` and `_start`.
fn of_oven(path: &str, inode: u64, period_us: u64, returns: [u64; 2]) -> Vec<u8> {
    let words = [0, 3, 0, period_us, 0, 3, 3, 0x40_017c, returns[0], returns[1], 0, 1, 0];
    let map = format!("400000-401000 r-xp 00000000 00:00 {inode} {path}\n");
    words.into_iter().flat_map(u64::to_le_bytes).chain(map.bytes()).collect()
}

/// By objdump, what follows the calls of `knead` and of `bake`.
const RETURNS: [u64; 2] = [0x40_0210, 0x40_0234];

#[test]
fn a_binary_whose_calls_are_elsewhere_is_another_build() {
    let dir = Dir::with("bin/oven", fixture("native/oven/oven"))
        .and("new", of_oven("/gone/oven", 1, 10_000, RETURNS))
        .and("old", of_oven("/gone/oven", 1, 10_000, RETURNS.map(|address| address + 3)));
    let done = dir.run("new old -j 1 --symbols bin --metric samples --to collapsed -o -").exits(0);
    let stacks = done.says("2 of 2 return addresses follow no call").stdout;
    assert!(stacks.starts_with("_start;bake;knead 3\noven+0x"), "{stacks}");
}

#[test]
fn the_file_at_the_recorded_path_must_be_the_one_that_ran() {
    let dir = Dir::with("oven", fixture("native/oven/oven"));
    let inode: u64 = dir
        .sh("touch -t 202001010000 oven; ls -i oven")
        .stdout
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap();
    let profile = |inode| of_oven(dir.path("oven").to_str().unwrap(), inode, 10_000, RETURNS);
    let [same, replaced] = [inode, inode + 1].map(profile);
    let dir = dir.and("same", &same).and("older", same).and("replaced", replaced);
    dir.sh("touch -t 201901010000 older").exits(0);
    assert_eq!(dir.collapsed("same"), "_start;bake;knead 30000000\n");
    for (profile, reason) in [("older", "newer than the profile"), ("replaced", "replaced since it ran")] {
        dir.run(profile).exits(0).says(reason).shows("oven+0x");
        assert_eq!(dir.collapsed(&format!("{profile} --symbols oven")), dir.collapsed("same"));
    }
}

#[test]
fn a_period_below_any_kernels_tick_is_no_time() {
    let dir = Dir::with("fast", of_oven("/gone/oven", 1, 250, RETURNS));
    assert_eq!(dir.total("fast"), 3);
    dir.run("fast --metric cpu").exits(1).says("they have samples");
}
