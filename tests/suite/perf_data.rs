//! perf.data: recordings of `tests/data/native/oven`, and files that are built here.

use crate::support::*;

fn with_oven(recording: &str) -> Dir {
    Dir::with("perf.data", fixture(&format!("perfdata/{recording}.data")))
        .and("bin/oven", fixture("native/oven/oven"))
}

#[test]
fn a_recording_and_its_perf_script_text_agree() {
    for (recording, metrics) in [
        ("kernel", &["cpu-clock", "samples"][..]),
        ("dwarf", &["cpu-clock", "samples"]),
        ("pipe-compressed", &["cpu-clock", "samples"]),
        ("group", &["cpu-clock", "samples", "page-faults"]),
    ] {
        let dir = with_oven(recording).and("text", fixture(&format!("native/oven/{recording}.txt.gz")));
        for metric in metrics {
            let args = format!("--strict --symbols bin --metric {metric} --group-by pid,thread --to csv");
            let inclusive = |file: &str| {
                let rows = csv_rows(&dir.run(&format!("{file} {args}")).exits(0).bytes);
                let is_ours =
                    |name: &str| name.contains('=') || ["_start", "bake", "knead", "fetch"].contains(&name);
                let rows = rows.iter().filter(|row| is_ours(&row["function"]));
                rows.map(|row| (row["function"].clone(), row["inclusive"].clone()))
                    .collect::<std::collections::BTreeMap<_, _>>()
            };
            assert!(inclusive("text").contains_key("knead"));
            assert_eq!(inclusive("perf.data"), inclusive("text"), "{recording}: {metric}");
        }
    }
}

#[test]
fn dwarf_stacks_are_unwound_from_a_file_or_a_pipe() {
    let dir = with_oven("dwarf");
    let expected = "_start (oven.c:25);bake (oven.c:20);knead (oven.c:11) 12\n_start (oven.c:26);fetch (oven.c:15);[kernel] 9\n";
    // A list without functions keeps that of the running kernel out.
    let dir = dir.and("kallsyms", "1 d none\n");
    let args = "--symbols bin --symbols kallsyms --metric samples --lines";
    assert_eq!(dir.collapsed(&format!("perf.data {args}")), expected);
    assert_eq!(dir.sh(&format!("cat perf.data | profconv - {args} --to collapsed -o -")).stdout, expected);
}

#[test]
fn a_binary_of_another_build_neither_unwinds_nor_names() {
    let dir = with_oven("dwarf").and("bin/oven", fixture("native/symbols/fixed"));
    let done = dir.run("perf.data --symbols bin --metric samples --to collapsed -o -");
    let stacks = done.exits(0).says("its build id is").says("stacks end at").stdout;
    assert!(stacks.lines().all(|line| line.starts_with("oven+0x")), "{stacks}");
}

const KERNEL: u64 = -128i64 as u64;
const USER: u64 = -512i64 as u64;

/// Builds a recording of one event, whose samples have an address, ids, a time and a call chain.
struct Recorder {
    is_big_endian: bool,
    records: Vec<u8>,
}

impl Recorder {
    fn new(is_big_endian: bool) -> Self {
        Self { is_big_endian, records: Vec::new() }
    }

    fn numbers(&self, size: usize, values: &[u64]) -> Vec<u8> {
        values.iter().flat_map(|&value| sized_number(value, size, self.is_big_endian)).collect()
    }

    fn record(&mut self, kind: u64, misc: u64, parts: &[Vec<u8>]) {
        let body = parts.concat();
        let header = [self.numbers(4, &[kind]), self.numbers(2, &[misc, 8 + body.len() as u64])];
        self.records.extend([header.concat(), body].concat());
    }

    fn trailer(&self, pid: u64, time: u64) -> Vec<u8> {
        [self.numbers(4, &[pid, pid]), self.numbers(8, &[time])].concat()
    }

    fn exec(&mut self, time: u64, pid: u64, name: &str) {
        let name = format!("{name:\0<16}").into_bytes();
        self.record(3, 0x2002, &[self.numbers(4, &[pid, pid]), name, self.trailer(pid, time)]);
    }

    fn fork(&mut self, time: u64, pid: u64, parent: u64) {
        let ids = self.numbers(4, &[pid, parent, pid, parent]);
        self.record(7, 2, &[ids, self.numbers(8, &[time]), self.trailer(pid, time)]);
    }

    fn map(&mut self, time: u64, pid: u64, start: u64, length: u64, path: &str) {
        let place = self.numbers(8, &[start, length, 0]);
        let path = format!("{path:\0<16}").into_bytes();
        self.record(1, 2, &[self.numbers(4, &[pid, pid]), place, path, self.trailer(pid, time)]);
    }

    fn sample(&mut self, time: u64, pid: u64, chain: &[u64]) {
        let chain = [self.numbers(8, &[chain.len() as u64]), self.numbers(8, chain)].concat();
        self.record(9, 2, &[self.numbers(8, &[0x1001]), self.trailer(pid, time), chain]);
    }

    /// The event is `page-faults`, with a period of 5.
    fn file(&self) -> Vec<u8> {
        self.file_with_registers(0)
    }

    /// The same, where samples end in these registers and a copy of the stack, unless there are none.
    fn file_with_registers(&self, mask: u64) -> Vec<u8> {
        let sample_type = if mask == 0 { 0x27 } else { 0x3027 };
        let sample_id_all: u64 = if self.is_big_endian { 1 << (63 - 18) } else { 1 << 18 };
        self.file_with_attr([2, 5, sample_type, 0, sample_id_all, 0, 0, 0, 0, mask, 0, 0, 0])
    }

    /// These are the words from the event's `config` on.
    fn file_with_attr(&self, attr: [u64; 13]) -> Vec<u8> {
        let magic = u64::from_le_bytes(*b"PERFILE2");
        let header = [magic, 104, 112, 104, 112, 216, self.records.len() as u64, 0, 0, 0, 0, 0, 0];
        [self.numbers(8, &header), self.numbers(4, &[1, 96]), self.numbers(8, &attr), self.records.clone()]
            .concat()
    }
}

/// `knead` has its return address in the link register, and `bake` has saved its own on the stack.
#[test]
fn aarch64_stacks_are_unwound() {
    let code = 0x7000_1000;
    let mut perf = Recorder::new(false);
    perf.map(1, 7, code - 0x1000, 0x2000, "/oven-aarch64");
    let mut registers = [0; 33];
    registers[30..].copy_from_slice(&[code + 0x10, 0x9000, code + 0x1c]);
    let empty_chain_and_abi = perf.numbers(8, &[0, 2]);
    let stack = perf.numbers(8, &[16, code + 4, 0, 16]);
    let start = [perf.numbers(8, &[code + 0x1c]), perf.trailer(7, 2)].concat();
    perf.record(9, 2, &[start, empty_chain_and_abi, perf.numbers(8, &registers), stack]);
    let dir = Dir::with("p", perf.file_with_registers(0x1_ffff_ffff))
        .and("bin/oven-aarch64", fixture("native/oven/oven-aarch64"));
    assert_eq!(dir.collapsed("p --strict --symbols bin"), "_start;bake;knead 5\n");

    let dir = dir.and("p", perf.file_with_registers(0x3_ffff_fffe));
    dir.run("p --symbols bin").exits(0).says("only x86-64 and AArch64");
}

/// It is long enough for other threads to load the binary while it is read.
#[test]
fn a_long_recording_gives_the_same_names_and_messages_on_any_number_of_threads() {
    let [knead, fetch, in_bake] = [0x40_017c, 0x40_01a8, 0x40_01e3];
    let mut perf = Recorder::new(false);
    perf.map(1, 7, 0x40_0000, 0x1000, "/absent/oven");
    for time in 2..24_002 {
        perf.sample(time, 7, &[USER, if time % 3 == 0 { fetch } else { knead }, in_bake]);
    }
    let dir = Dir::with("p", perf.file()).and("bin/oven", fixture("native/oven/oven"));
    let [one, four] = [1, 4].map(|threads| {
        dir.run(&format!("p --strict --symbols bin --metric samples -v -j {threads} --to collapsed -o -"))
            .exits(0)
    });
    assert_eq!(four.stdout, "bake;fetch 8000\nbake;knead 16000\n");
    assert_eq!((one.stdout, one.stderr), (four.stdout, four.stderr));
}

#[test]
fn each_sample_sees_the_mappings_of_its_time_in_both_byte_orders() {
    for is_big_endian in [false, true] {
        let mut perf = Recorder::new(is_big_endian);
        // Another CPU's buffer has the mapping that this sample lies in, and is written a round later.
        perf.sample(30, 7, &[KERNEL, 0xffff_0001, 0xffff_0002, USER, 0x1010, 0x1021]);
        perf.record(68, 0, &[]);
        perf.exec(10, 7, "parent");
        perf.map(20, 7, 0x1000, 0x3000, "/absent/a");
        perf.fork(40, 8, 7);
        perf.map(50, 7, 0x2000, 0x1000, "/absent/b");
        perf.record(68, 0, &[]);
        perf.sample(60, 7, &[USER, 0x2010, 0x3011]);
        perf.sample(61, 8, &[USER, 0x2010]);
        perf.exec(70, 8, "child");
        perf.sample(80, 8, &[]);
        assert_eq!(
            Dir::with("p", perf.file()).collapsed("p --strict --metric page-faults --group-by thread"),
            "thread=child (8);0x1001 5\n\
             thread=parent (7);a+0x2010;b+0x10 5\n\
             thread=parent (7);a+0x20;a+0x10;[kernel] 5\n\
             thread=parent (8);a+0x1010 5\n"
        );
    }
}

const OVEN_BUILD_ID: &str = "79fb189b0e552258f29914f7aa6722c3391404ad";

impl Recorder {
    /// A mapping with the build id of `oven`. It is the kernel's if it has an offset, and else that of process 7.
    fn map_build(&mut self, start: u64, length: u64, offset: u64, path: &str) {
        let id = (0..40).step_by(2).map(|at| u8::from_str_radix(&OVEN_BUILD_ID[at..at + 2], 16).unwrap());
        let file = [20, 0, 0, 0].into_iter().chain(id).chain([0; 8]).collect();
        let place = self.numbers(8, &[start, length, offset]);
        let path = format!("{path:\0<32}").into_bytes();
        let misc = if offset > 0 { 0x4001 } else { 0x4002 };
        self.record(10, misc, &[self.numbers(4, &[7, 7]), place, file, path, self.trailer(7, 1)]);
    }
}

/// The stacks of the recording `p`, for a user whose home is the directory `home`.
fn stacks_at_home(dir: &Dir, args: &str) -> String {
    let clean = "env -u PERF_BUILDID_DIR -u XDG_CACHE_HOME -u DEBUGINFOD_CACHE_PATH HOME=$PWD/home";
    dir.sh(&format!("{clean} profconv p {args} --metric samples --to collapsed -o -")).exits(0).stdout
}

/// What `perf archive` makes: a file in a directory named after its build.
fn perf_archive(path: &str, content: &[u8]) -> Vec<u8> {
    let mut archive = tar::Builder::new(bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast()));
    let mut header = tar::Header::new_gnu();
    header.set_size(content.len() as u64);
    archive.append_data(&mut header, path, content).unwrap();
    archive.into_inner().unwrap().finish().unwrap()
}

#[test]
fn a_binary_is_found_in_the_caches_and_in_perfs_archive() {
    let mut perf = Recorder::new(false);
    perf.map_build(0x40_0000, 0x1000, 0, "/absent/oven");
    perf.sample(2, 7, &[USER, 0x40_017c, 0x40_01e3]);
    let oven = fixture("native/oven/oven");
    let recorded = || Dir::with("p", perf.file());
    assert_eq!(stacks_at_home(&recorded(), ""), "oven+0x1e2;oven+0x17c 1\n");
    let (start, rest) = OVEN_BUILD_ID.split_at(2);
    for path in [
        format!("home/.debug/.build-id/{start}/{rest}/elf"),
        format!("home/.cache/debuginfod_client/{OVEN_BUILD_ID}/executable"),
        format!("home/.cache/debuginfod_client/{OVEN_BUILD_ID}/debuginfo"),
    ] {
        assert_eq!(stacks_at_home(&recorded().and(&path, &oven), ""), "bake;knead 1\n", "{path}");
    }
    let dir = recorded().and("p.tar.bz2", perf_archive(&format!("absent/oven/{OVEN_BUILD_ID}/elf"), &oven));
    assert_eq!(stacks_at_home(&dir, "--symbols p.tar.bz2"), "bake;knead 1\n");
}

#[test]
fn the_kernel_is_named_from_its_own_build_wherever_it_was_loaded() {
    let [text, module] = [0xffff_ffff_8100_0000, 0xffff_ffff_c000_0000];
    let guest_kernel = -2176i64 as u64;
    let mut perf = Recorder::new(false);
    perf.map_build(text, 0x1000, text, "[kernel.kallsyms]_text");
    perf.map_build(module, 0x1000, 1, "/lib/modules/dm-mod.ko.xz");
    perf.sample(2, 7, &[KERNEL, module + 8, text + 0x17d, text + 0x1e3]);
    perf.sample(3, 7, &[guest_kernel, text + 0x17c, text + 0x1e3]);
    let list = |text: u64| {
        let [read, call] = [text + 0x170, text + 0x1e0];
        format!(
            "{text:x} T _text\n{read:x} t vfs_read\n{call:x} T do_syscall\n{module:x} t dm_io\t[dm_mod]\n"
        )
    };
    let recorded = || Dir::with("p", perf.file());
    let (start, rest) = OVEN_BUILD_ID.split_at(2);
    let cached = format!("home/.debug/.build-id/{start}/{rest}/kallsyms");
    let archive = |id: &str| perf_archive(&format!("[kernel.kallsyms]/{id}/kallsyms"), list(text).as_bytes());
    let named = "[kernel] 1\ndo_syscall;vfs_read;dm_io 1\n";
    for (dir, args, expected) in [
        (recorded().and(&cached, list(text)), "", named),
        (recorded().and(&cached, list(text + 0x20_0000)), "", "[kernel] 1\ndo_syscall;vfs_read;[kernel] 1\n"),
        (recorded().and("a.tar.bz2", archive(OVEN_BUILD_ID)), "--symbols a.tar.bz2", named),
        (recorded().and("a.tar.bz2", archive("00ff")), "--symbols a.tar.bz2", "[kernel] 2\n"),
        (recorded().and("kallsyms", list(text)), "--symbols kallsyms", named),
        (
            recorded().and("vmlinux", fixture("native/oven/oven")),
            "--symbols vmlinux",
            "[kernel] 1\nbake;knead;[kernel] 1\n",
        ),
    ] {
        assert_eq!(stacks_at_home(&dir, args), expected, "{args}");
    }
}

#[test]
fn compiled_code_is_named_by_the_last_line_of_its_map() {
    let pid = 2_000_000_007;
    let mut perf = Recorder::new(false);
    perf.map(1, pid, 0x1000, 0x1000, "//anon");
    perf.sample(2, pid, &[USER, 0x1010, 0x1110, 0x1801]);
    let map = "1000 20 stale\n1100 10 py::Cart.tax:/srv/cart.py\n0x1010 8 JS:*sum a.js:1\n";
    let expected = "0x1800;Cart.tax (cart.py);sum (a.js) 5\n";
    let dir = Dir::with("run/p", perf.file());
    assert_eq!(dir.and(&format!("run/perf-{pid}.map"), map).collapsed("run --strict"), expected);
    let dir = Dir::with("run/p", perf.file());
    assert_eq!(dir.and(&format!("bin/perf-{pid}.map"), map).collapsed("run --symbols bin"), expected);
}

#[test]
fn damage_losses_and_hardware_traces_are_told() {
    let mut perf = Recorder::new(false);
    perf.sample(1, 7, &[]);
    perf.record(2, 0, &[perf.numbers(8, &[0, 12])]);
    perf.sample(2, 7, &[]);
    let whole = perf.file();
    let mut killed = whole.clone();
    killed[48..56].fill(0);
    perf.record(71, 0, &[vec![0; 40]]);
    let dir = Dir::with("whole", &whole)
        .and("cut", &whole[..whole.len() - 1])
        .and("killed", killed)
        .and("joined", whole.repeat(2))
        .and("traced", perf.file());
    dir.run("whole --strict").exits(0).says("lost 12 samples");
    assert_eq!(dir.collapsed("whole"), "0x1001 10\n[lost] 60\n");
    for (file, total, cause) in
        [("cut", 65, "cut short"), ("killed", 70, "not finished"), ("joined", 70, "second")]
    {
        assert_eq!(dir.total(file), total);
        dir.run(&format!("{file} --strict")).exits(1).says(cause);
    }
    dir.run("traced").exits(1).says("hardware trace").says("perf script");
}

const SAMPLE_ID_ALL: u64 = 1 << 18;

/// The buffer's 12 records include the event's 9 samples. A filter's 100 were not wanted.
#[test]
fn an_events_own_count_of_lost_samples_holds_and_is_stored() {
    let mut perf = Recorder::new(false);
    perf.sample(1, 7, &[]);
    perf.record(2, 0, &[perf.numbers(8, &[0, 12])]);
    perf.record(13, 0, &[perf.numbers(8, &[9]), perf.trailer(7, 0)]);
    perf.record(13, 1 << 15, &[perf.numbers(8, &[100]), perf.trailer(7, 0)]);
    let read_lost = 16;
    let dir =
        Dir::with("p", perf.file_with_attr([2, 5, 0x27, read_lost, SAMPLE_ID_ALL, 0, 0, 0, 0, 0, 0, 0, 0]));
    assert_eq!(dir.collapsed("p"), "0x1001 5\n[lost] 45\n");
    for format in ["json", "pprof", "callgrind", "speedscope"] {
        let stored =
            dir.sh(&format!("profconv p --to {format} -o - | profconv - --to json -o -")).exits(0).json();
        let losses = stored["sources"][0]["losses"].as_array().unwrap();
        assert!(
            losses.iter().any(|loss| loss["known"] == 45 && loss["at_most"] == 45),
            "{format}: {losses:?}"
        );
    }
}

/// Two threads take turns, and each has counted 300 in the end.
#[test]
fn inherited_counters_are_read_thread_by_thread() {
    let mut perf = Recorder::new(false);
    for (time, thread, total) in [(1, 7, 200), (2, 8, 100), (3, 7, 300), (4, 8, 300)] {
        perf.record(
            9,
            2,
            &[perf.numbers(8, &[0x1001]), perf.trailer(thread, time), perf.numbers(8, &[total, 1])],
        );
    }
    let [with_counts, read_id, inherit] = [0x17, 4, 2];
    // The event's one id lies in an unused word of the attr: the 8 bytes from 160 on.
    let attr = [2, 5, with_counts, read_id, SAMPLE_ID_ALL | inherit, 0, 1, 0, 0, 0, 0, 160, 8];
    assert_eq!(Dir::with("p", perf.file_with_attr(attr)).total("p --strict"), 600);
}

#[test]
fn the_processors_call_stack_replaces_the_guess_from_frame_pointers() {
    let mut perf = Recorder::new(false);
    let chain = perf.numbers(8, &[5, KERNEL, 0xffff_0001, USER, 0x3010, 0xbad]);
    let calls = perf.numbers(8, &[2, 0x2020, 0x3000, 0, 0x1030, 0x2000, 0]);
    perf.record(9, 2, &[perf.numbers(8, &[0x1001]), perf.trailer(7, 1), chain, calls]);
    let of_branches = |kind| perf.file_with_attr([2, 5, 0x827, 0, SAMPLE_ID_ALL, 0, 0, 0, kind, 0, 0, 0, 0]);
    let dir = Dir::with("calls", of_branches(1 << 11)).and("any", of_branches(1 << 3));
    assert_eq!(dir.collapsed("calls --strict"), "0x1030;0x2020;0x3010;[kernel] 5\n");
    assert_eq!(dir.collapsed("any --strict"), "0xbac;0x3010;[kernel] 5\n");
}

#[test]
fn a_program_that_is_named_beats_the_one_at_the_recorded_path() {
    let dir =
        Dir::with("oven", fixture("native/symbols/fixed")).and("oven.keep", fixture("native/oven/oven"));
    let mut perf = Recorder::new(false);
    perf.map(1, 7, 0x40_0000, 0x1000, &format!("{}\0", dir.path("oven").display()));
    perf.sample(2, 7, &[USER, 0x40_017c, 0x40_01e3]);
    assert_eq!(dir.and("p", perf.file()).collapsed("p --symbols oven.keep"), "bake;knead 5\n");
}

#[test]
fn a_map_in_tmp_of_an_earlier_or_later_process_names_nothing() {
    let pid = 2_000_000_000 + u64::from(std::process::id());
    let mut perf = Recorder::new(false);
    perf.exec(1, pid, "node");
    perf.sample(2, pid, &[USER, 0x1010]);
    let dir = Dir::with("p", perf.file());
    let map = format!("/tmp/perf-{pid}.map");
    for (written, expected) in [("1200.00", "sum 5\n"), ("1100.00", "0x1010 5\n"), ("1200.09", "0x1010 5\n")]
    {
        let prepare = format!(
            "echo '1000 20 sum' > {map}; touch -t 20200101{written} {map}; touch -t 202001011200.01 p"
        );
        assert_eq!(dir.sh(&format!("{prepare}; profconv p --to collapsed -o -; rm {map}")).stdout, expected);
    }
}
