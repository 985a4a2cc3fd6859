//! bpftrace, bcc, DTrace, jemalloc, pyinstrument's sessions and stackprof, in small inputs. interop/ has their tools.

use crate::support::*;

#[test]
fn each_tracers_text_gives_the_same_stacks() {
    let bpftrace = "Attaching 2 probes...\n\n@[\n    checksum+18\n,\n    main+41\n, shop]: 120\n@[\n\
                    \t55d0c0de1149 main+9 (/srv/app/shop)\n, cron]: 30\n@calls[shop]: 7\n@total: 9\n";
    let profile = "Sampling at 49 Hertz... Hit Ctrl-C to end.\n^C\n    checksum\n    --\n    main\n\
                   \x20   -                shop (77)\n        120\n\n    main\n    -                cron (78)\n        30\n";
    let stackcount =
        "  checksum+0x12\n  main+0x29\n    shop [77]\n    120\n\n  main\n    cron [78]\n    30\n";
    let dtrace = "CPU     ID                    FUNCTION:NAME\n  0  64091                        :tick-60s\n\n\
                  \x20   shop`checksum+0x12\n    shop`main+0x29\n      120\n\n    shop`main+0x9\n       30\n";
    for text in [bpftrace, profile, stackcount, dtrace] {
        let dir = Dir::with("a", text);
        assert_eq!(dir.collapsed("a --strict"), "main 30\nmain;checksum 120\n", "{text}");
        if text != dtrace {
            assert_eq!(dir.total("a --where process=shop"), 120);
        }
        let cut = Dir::with("a", &text[..text.rfind("30").unwrap()]);
        cut.run("a --strict").exits(1).says("no count");
    }
}

#[test]
fn the_kernels_frames_lie_below_the_users_in_either_order_of_keys() {
    let [kernel, user] =
        ["    vfs_read+6\n    entry_SYSCALL_64_after_hwframe+118\n", "    read+13\n    main+4\n"];
    for [first, second] in [[kernel, user], [user, kernel]] {
        let dir = Dir::with("a", format!("@[\n{first}, \n{second}, shop]: 3\n"));
        assert_eq!(dir.collapsed("a"), "main;read;entry_SYSCALL_64_after_hwframe;vfs_read 3\n");
    }
}

#[test]
fn other_maps_and_units_do_not_add_to_samples() {
    let dir = Dir::with("a", "@[]: 2\n@[\n    f+1\n]: 3\n@bytes[\n    f+1\n]: 4096\n");
    assert_eq!(dir.collapsed("a"), "[no stack] 2\nf 3\n");
    assert_eq!(dir.total("a --metric @bytes"), 4096);
    let off_cpu = "Tracing off-CPU time (us) of all threads\n    schedule\n    -     shop (7)\n        250\n";
    assert_eq!(Dir::with("a", off_cpu).total("a --metric off_cpu"), 250_000);
}

#[test]
fn jemallocs_samples_are_scaled_and_count_once_for_all_threads() {
    let sums = "  t*: 2: 2048 [0: 0]\n  t0: 1: 1024 [0: 0]\n  t1: 1: 1024 [0: 0] worker\n";
    let dir = Dir::with("a", format!("heap_v2/1024\n{sums}@ 0x21 0x11\n{sums}\nMAPPED_LIBRARIES:\n"));
    // 2048 / (1 - 1/e)
    assert_eq!(dir.collapsed("a --strict"), "0x10;0x20 3239\n");
    dir.run("a --metric alloc_space").says("inuse_space");
}

#[test]
fn a_session_has_every_sample_and_one_row_for_a_method() {
    let dir = Dir::with("a", fixture("pyinstrument/shop.pyisession"));
    let expected =
        "<module> (shop.py);sleep (<built-in>) 10000000\n<module> (shop.py);total (shop.py) 6500000\n";
    assert_eq!(dir.collapsed("a --where thread=MainThread"), expected);
    assert!(dir.collapsed("a --lines").contains("total (shop.py:5) 2500000"));
}

#[test]
fn stackprof_needs_its_raw_samples_whole() {
    let text = String::from_utf8(fixture("stackprof/shop.json")).unwrap();
    assert_eq!(Dir::with("a", &text).table("a")["Cart#total"][..2], [5 * MS, 7 * MS]);
    for (old, new, cause) in [
        ("\"raw\"", "\"other\"", "raw: true"),
        (", 2]", "]", "no count"),
        ("13, 2]", "14, 2]", "no frame 14"),
    ] {
        Dir::with("a", text.replace(old, new)).run("a").exits(1).says(cause);
    }
}

#[test]
fn of_jemallocs_dumps_the_last_of_each_process_counts() {
    let dump = |bytes: u32, loader: &str| {
        let map = format!("{loader}000-{loader}fff r-xp 00000000 08:01 7 /absent/ld.so");
        format!("heap_v2/1\n@ 0x21\n  t*: 1: {bytes} [0: 0]\n\nMAPPED_LIBRARIES:\n{map}\n")
    };
    let [here, elsewhere] = ["7f0000001", "7f0000002"];
    let dir = Dir::with("auto/jeprof.7.9.i9.heap", dump(1, here))
        .and("auto/jeprof.7.10.f.heap", dump(20, here))
        .and("auto/jeprof.8.0.i0.heap", dump(300, here))
        .and("auto/jeprof.7.0.i0.heap", dump(4000, elsewhere))
        .and("named/dump-9.heap", dump(1, here))
        .and("named/dump-10.heap", dump(20, here))
        .and("named/dump-11.heap", dump(300, elsewhere));
    assert_eq!([dir.total("auto"), dir.total("named")], [4320, 320]);
    assert_eq!(dir.total("auto --keep-all"), 4321);
}
