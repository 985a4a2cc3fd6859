//! The readers of Python's sampler, memray and Java Flight Recorder.

use std::io::Write;

use crate::support::*;

/// Three samples of `main;f`, one of `main`, and one of the launcher alone.
fn tachyon(is_big_endian: bool, version: u64) -> Vec<u8> {
    let number = |value: u64, size: usize| sized_number(value, size, is_big_endian);
    let record = |rest: &[u8]| [&number(77, 8), &number(1, 4), rest].concat();
    let samples = [
        record(&[1, 0, 0, 3, 2, 1, 0]),
        record(&[0, 2, 9, 0, 9, 0]),
        record(&[3, 9, 0, 1, 0]),
        record(&[2, 9, 0, 1, 0]),
    ]
    .concat();
    let strings = b"\x14_sync_coordinator.py\x04a.py\x04main\x01f";
    // The lines are 1, 3 and 7, stored doubled.
    let frames = [[0, 2, 2, 0, 1, 0, 255], [1, 2, 6, 0, 1, 0, 255], [1, 3, 14, 0, 1, 0, 255]].concat();
    let strings_at = 64 + samples.len() as u64;
    let frames_at = strings_at + strings.len() as u64;
    let size = frames_at + frames.len() as u64 + 32;
    let header = [
        (0x5441_4348, 4),
        (version, 4),
        (0, 4),
        (0, 8),
        (500, 8),
        (5, 8),
        (1, 4),
        (strings_at, 8),
        (frames_at, 8),
        (0, 4),
        (2, 4),
    ];
    let footer = [(4, 4), (3, 4), (size, 8), (0, 8), (0, 8)];
    let fields =
        |fields: &[(u64, usize)]| fields.iter().flat_map(|&(value, size)| number(value, size)).collect();
    [fields(&header), samples, strings.to_vec(), frames, fields(&footer)].concat()
}

#[test]
fn a_python_capture_reads_alike_in_both_byte_orders() {
    for is_big_endian in [false, true] {
        assert_eq!(
            Dir::with("c", tachyon(is_big_endian, 1))
                .collapsed("c --strict --lines --metric cpu --where interpreter=1 --group-by thread"),
            "thread=77;main (a.py:3) 500000\nthread=77;main (a.py:3);f (a.py:7) 1500000\n"
        );
    }
}

#[test]
fn a_python_capture_that_is_cut_joined_or_newer_fails() {
    let whole = tachyon(false, 1);
    let dir = Dir::with("cut", &whole[..100]).and("joined", whole.repeat(2)).and("newer", tachyon(false, 2));
    dir.run("cut").exits(1).says("cut short");
    dir.run("joined").exits(1).says("joined to another");
    dir.run("newer").exits(1).says("format version 2");
}

/// Python's `replay` made the other forms from the capture.
#[test]
fn the_forms_of_one_python_capture_agree() {
    let self_samples = |path: &str| {
        let rows = csv_rows(
            &Dir::with("p", fixture(path)).run("p --strict --metric samples --to csv").exits(0).bytes,
        );
        let mut rows: Vec<_> =
            rows.iter().map(|row| [&row["function"], &row["self"]].map(String::clone)).collect();
        // Only the capture tells what was lost.
        rows.retain(|[name, own]| own != "0" && name != "[lost]");
        rows.sort();
        rows
    };
    let capture = self_samples("tachyon/wall.bin");
    assert!(capture.contains(&["Stone.turn".into(), "381".into()]));
    for form in ["gecko", "collapsed", "pstats"] {
        assert_eq!(self_samples(&format!("python315/wall.{form}")), capture, "{form}");
    }
    let stacks = |path: &str| Dir::with("p", fixture(path)).collapsed("p --metric samples --lines");
    // That form has the base names of files only.
    assert_eq!(
        stacks("python315/wall.gecko"),
        stacks("tachyon/wall.bin").replace("(json/", "(").replace("[lost] 133\n", "")
    );
}

/// The program fills 5 MB and drops them. Then its thread `helper` keeps 2 MB, and it keeps 1 MB itself.
#[test]
fn memray_tells_the_peak_from_the_leaks() {
    for name in ["memray/events.bin", "memray/sums.bin"] {
        let dir = Dir::with("m", fixture(name));
        assert_eq!(dir.collapsed("m --strict --lines"), "<module> (tray.py:12);fill (tray.py:4) 5000001\n");
        assert_eq!(dir.total("m --metric leaked_space --focus fill"), 3_000_002);
        assert_eq!(dir.total("m --metric leaked_space --focus fill --where thread=helper"), 2_000_001);
    }
    // These are the sums of the records that memray's own reader gives.
    let dir = Dir::with("m", fixture("memray/events.bin"));
    assert_eq!(dir.total("m --metric leaked_space"), 3_002_396);
    assert_eq!(dir.total("m --metric alloc_space"), 8_019_221);
}

#[test]
fn a_memray_capture_of_many_windows_loses_no_allocation() {
    // Format 12, and zeros for all else that a header holds.
    let header = [&b"memray\0\x0c"[..], &[0; 65]].concat();
    let allocate_10_bytes_at_next_address = [0xfe, 2, 10];
    let free_newest = [0x81];
    let round = [&allocate_10_bytes_at_next_address.repeat(2), &free_newest[..]].concat();
    let end = vec![1];
    let dir = Dir::with("m", [header, round.repeat(400_000), end].concat());
    for threads in [1, 4] {
        let total = |metric| dir.total(&format!("m --strict -j {threads} --metric {metric}"));
        assert_eq!(
            ["alloc_space", "leaked_space", "peak_space"].map(total),
            [8_000_000, 4_000_000, 4_000_010]
        );
    }
}

#[test]
fn memrays_native_frames_hang_below_the_python_stack() {
    let dir =
        Dir::with("m", fixture("memray/native.bin")).and("bin/libpool.so", fixture("native/oven/libpool.so"));
    let stacks = dir.collapsed("m --symbols bin");
    let line = stacks.lines().find(|line| line.ends_with(";pool_grow;new_page 655360")).unwrap();
    assert!(line.contains(";fill_pool (job.py);"), "{line}");

    // A library of another size is not the one that ran.
    let dir = dir.and("bin/libpool.so", fixture("native/symbols/libtables.so"));
    dir.run("m --symbols bin").exits(0).says("is not used for");
}

#[test]
fn a_memray_capture_without_its_end_is_partial_and_one_of_another_format_fails() {
    let plain = without_compression(&fixture("memray/events.bin"));
    let end = plain.iter().rposition(|&byte| byte != 0).unwrap();
    let of_format = |version: u8| [&plain[..7], &[version], &plain[8..]].concat();
    let dir = Dir::with("killed", [&plain[..end], &[0; 5000]].concat())
        .and("old", of_format(11))
        .and("new", of_format(14));
    assert_eq!(dir.total("killed"), 5_000_001);
    dir.run("killed --strict").exits(1).says("no end record");
    dir.run("old").exits(1).says("format 11");
    dir.run("new").exits(1).says("memray transform speedscope");
}

#[test]
fn lz4_frames_are_a_layer_around_any_format() {
    let frame = |text: &str| {
        let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    let dir = Dir::with("a", [frame("a;b 1\n"), frame(""), frame("a;c 2\n")].concat());
    assert_eq!(dir.collapsed("a --strict"), "a;b 1\na;c 2\n");
}

/// The counts are those of `jfr print`, and the period is 10 ms.
#[test]
fn a_jdk_recording_has_lines_threads_and_overloads() {
    let dir = Dir::with("r", fixture("jfr/jdk17.jfr.gz"));
    assert_eq!(
        dir.collapsed("r --strict --lines --where thread=helper"),
        "java.lang.Thread.run (:840);Oven$$Lambda.run;Oven.lambda$main$0 (:15);Oven.knead (:10) 110000000\n\
         java.lang.Thread.run (:840);Oven$$Lambda.run;Oven.lambda$main$0 (:15);Oven.knead (:9) 10000000\n"
    );
    let stacks = dir.collapsed("r --metric samples");
    assert!(stacks.contains("Oven.knead (I)J 18\n") && stacks.contains("Oven.knead (J)J 12\n"), "{stacks}");
    dir.run("r -o r.pb.gz").exits(0);
    assert_eq!(dir.collapsed("r.pb.gz --metric samples"), stacks);
    assert_eq!(dir.run("r.pb.gz --to csv").stdout, dir.run("r --to csv").stdout);
}

/// It has async-profiler's settings for the default CPU interval and a wall interval of 20 ms, and two ticks
/// to a nanosecond.
#[test]
fn each_kind_of_jfr_event_has_its_metric() {
    let dir = Dir::with("r", fixture("jfr/cpu-and-wall.jfr"));
    let java = "shop.Shop.main;shop.Shop.zählen";
    for (args, expected) in [
        ("cpu", format!("[truncated];Heap::collect 10000000\n{java} 30000000\n")),
        ("cpu --where thread=GC", "[truncated];Heap::collect 10000000\n".into()),
        ("wall --where thread=größe --where state=STATE_SLEEPING", format!("{java} 40000000\n")),
        ("native_samples", "[no stack] 1\n".into()),
        ("alloc_space --where class=shop.Shop", format!("{java} 4120\n")),
        ("delay", format!("{java} 3000\n")),
    ] {
        assert_eq!(dir.collapsed(&format!("r --strict --metric {args}")), expected, "{args}");
    }
}

#[test]
fn a_jfr_chunk_whose_stack_traces_lack_a_field_fails() {
    for field in ["frames", "truncated"] {
        let mut chunk = fixture("jfr/cpu-and-wall.jfr");
        let at = chunk.windows(field.len()).position(|bytes| bytes == field.as_bytes()).unwrap();
        chunk[at] = b'_';
        Dir::with("a", chunk).run("a").exits(1).says("constants are damaged");
    }
}

/// Another JVM has other methods under the same keys, so equal stack traces are not equal stacks.
#[test]
fn jfr_chunks_of_two_jvms_keep_their_own_names() {
    let chunk = fixture("jfr/cpu-and-wall.jfr");
    for (old, new) in [("shop/Shop", "shop/Shed"), ("main", "walk"), ("()V", "()I"), ("Inlined", "Unknown")] {
        let at = chunk.windows(old.len()).rposition(|bytes| bytes == old.as_bytes()).unwrap();
        let other = [&chunk[..at], new.as_bytes(), &chunk[at + old.len()..]].concat();
        let dir = Dir::with("joined", [&chunk[..], &other, &chunk].concat());
        let dir = dir.and("apart/a", chunk.repeat(2)).and("apart/b", other);
        let stacks = |input| dir.collapsed(&format!("{input} --strict --keep-all --no-inline --metric wall"));
        assert_eq!(stacks("joined"), stacks("apart"), "{new}");
        assert_eq!(stacks("joined").lines().count(), 2, "{new}");
    }
}

#[test]
fn jfr_chunks_add_up_on_any_number_of_threads_and_a_cut_one_is_lost() {
    let chunk = fixture("jfr/cpu-and-wall.jfr");
    // These are 18 MB, in more chunks than are under way at a time.
    let many = chunk.repeat(10_000);
    let of_version_3 = [&chunk[..5], &[3], &chunk[6..]].concat();
    let dir = Dir::with("many", &many).and("cut", &many[..2 * chunk.len() - 1]).and("newer", of_version_3);
    for threads in [1, 4] {
        assert_eq!(dir.total(&format!("many --strict --metric samples -j {threads}")), 60_000);
    }
    assert_eq!(dir.total("cut --metric samples"), 6);
    dir.run("cut --strict").exits(1).says("a chunk is cut short");
    let late_cut = Dir::with("cut", &many[..many.len() - 1]);
    assert_eq!(late_cut.total("cut --metric samples"), 59_994);
    late_cut.run("cut --strict").exits(1).says(&format!("byte {}", many.len() - chunk.len()));
    dir.run("newer").exits(1).says("version 3");
}

/// The capture states 0.956 s, 1,000 samples a second and an error rate of 13.91%. It has two threads.
#[test]
fn failed_samples_are_lost_time_and_the_mode_names_the_metric() {
    let wall = fixture("tachyon/wall.bin");
    let dir = Dir::with("c", &wall);
    assert_eq!(dir.table("c --strict")["[lost]"][0], 133 * MS);
    dir.run("c").says("lost 133 of 956 samples");
    for (mode, metric) in [(1, "cpu"), (2, "gil"), (4, "exception")] {
        let mut capture = wall.clone();
        capture[60] = capture[60] & !7 | (mode + 1);
        let dir = Dir::with("c", capture);
        assert_eq!(dir.total(&format!("c --metric {metric}")), 819 * MS);
        dir.run("c --metric wall").exits(1);
        let loss = &dir.run("c --to json -o -").json()["sources"][0]["losses"][0];
        assert_eq!(
            (&loss["metric"]["name"], &loss["known"], &loss["at_most"]),
            (&metric.into(), &0.into(), &(2 * 133 * MS).into())
        );
    }
}

/// The thread had allocated 4 GB before the recording. `jfr print` lists 193 CPU-time samples of 792 ms, 10 lost ones,
/// 43 of a virtual thread without a name, and allocation samples of 4,011,785,888 and then 50,321,576 bytes.
#[test]
fn a_late_jfr_recording_has_its_own_allocations_and_its_lost_samples() {
    let dir = Dir::with("r", fixture("producers/jdk25-late-start.jfr.gz"));
    assert_eq!(dir.total("r --strict --metric alloc_space"), 50_321_576);
    assert_eq!(dir.table("r --metric samples")["[lost]"][0], 10);
    assert_eq!(dir.total("r --metric cpu"), 792 * MS + 10 * (792 * MS / 193));
    assert_eq!(dir.total("r --metric samples --where 'thread=[virtual]'"), 43);
}

/// `jfr print` lists a weight of 416,495,872 and eight of 2,100,336, and no totals of threads.
#[test]
fn a_first_allocation_sample_of_unknown_age_is_a_possible_loss() {
    let dir = Dir::with("r", fixture("producers/first-weight.jfr.gz"));
    assert_eq!(dir.total("r"), 8 * 2_100_336);
    let stored = dir.run("r --to json -o -").says("first allocation sample").json();
    assert_eq!(stored["sources"][0]["losses"][0]["at_most"], 416_495_872);
}

/// `Events.java` has the values, and `jfr print` the duration.
#[test]
fn the_events_of_other_java_profilers_have_their_metrics() {
    let dir = Dir::with("r", fixture("producers/other-profilers.jfr.gz"));
    let total = |metric| dir.total(&format!("r --strict --metric {metric}"));
    let metrics =
        ["malloc_space", "malloc_objects", "inuse_space", "native_contentions", "samples", "alloc_space"];
    assert_eq!(metrics.map(total), [1400, 2, 4096, 1, 3, 252]);
    assert!((total("native_delay") - 12_562_707).abs() <= 1);

    // The JDK's samples of the same time are not added to Datadog's.
    let both = [without_compression(&fixture("jfr/jdk17.jfr.gz")), without_compression(&dir.read("r"))];
    let dir = Dir::with("both", both.concat()).and("jdk", &both[0]);
    assert_eq!(dir.total("both --metric samples"), dir.total("jdk --metric samples"));
    assert_eq!(dir.total("both --metric datadog_samples"), 3);
}

/// The figures are those of memray's own reader.
#[test]
fn a_forked_worker_needs_no_end_record() {
    let capture = fixture("producers/memray-worker.bin");
    let dir = Dir::with("m", &capture).and("cut", &capture[..capture.len() / 4]);
    assert_eq!(["m --strict", "m --metric leaked_space"].map(|args| dir.total(args)), [7_005_441, 6020]);
    dir.run("cut --strict").exits(1);
}
