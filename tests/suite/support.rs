//! Running the binary in a fresh directory, and making inputs.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use profconv::{Profile, ReadOptions, Registry, WriteOptions};
use proptest::test_runner::{Config as ProptestConfig, RngSeed};

pub const BINARY: &str = env!("CARGO_BIN_EXE_profconv");

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn fixture(path: &str) -> Vec<u8> {
    std::fs::read(repository("tests/data").join(path)).unwrap()
}

/// The fixtures of some formats, by path.
pub fn fixtures(folders: &[&str]) -> Vec<(String, Vec<u8>)> {
    let mut all = Vec::new();
    for folder in folders {
        for entry in repository("tests/data").join(folder).read_dir().unwrap() {
            let name = format!("{folder}/{}", entry.unwrap().file_name().display());
            all.push((name.clone(), fixture(&name)));
        }
    }
    all.sort();
    all
}

pub const ALL_FOLDERS: [&str; 23] = [
    "austin",
    "bpftrace",
    "callgrind",
    "collapsed",
    "cpuprofile",
    "firefox",
    "gperftools",
    "heap",
    "heapprofile",
    "importtime",
    "jfr",
    "marshal",
    "memray",
    "mojo",
    "perf",
    "perfdata",
    "pickle",
    "pprof",
    "pyinstrument",
    "speedscope",
    "stackprof",
    "tachyon",
    "trace",
];

pub struct Dir(tempfile::TempDir);

pub struct Done {
    pub code: i32,
    pub bytes: Vec<u8>,
    pub stdout: String,
    pub stderr: String,
}

impl Done {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected `{text}` in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn shows(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "expected `{text}` in:\n{}", self.stdout);
        self
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl Dir {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with(path: &str, content: impl AsRef<[u8]>) -> Self {
        Self::new().and(path, content)
    }

    pub fn and(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), content).unwrap();
        self
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn read(&self, path: &str) -> Vec<u8> {
        std::fs::read(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn text(&self, path: &str) -> String {
        String::from_utf8(self.read(path)).unwrap()
    }

    /// Every file below a directory.
    pub fn files(&self, below: &str) -> Vec<String> {
        let entries =
            walkdir::WalkDir::new(self.path(below)).sort_by_file_name().into_iter().map(Result::unwrap);
        let files = entries.filter(|entry| !entry.file_type().is_dir());
        files
            .map(|entry| entry.path().strip_prefix(self.path(below)).unwrap().display().to_string())
            .collect()
    }

    /// Runs a shell command line, with profconv on the path.
    pub fn sh(&self, line: &str) -> Done {
        let path =
            format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command.args(["-c", line]).env("PATH", path).env_remove("MAKEFLAGS").env_remove("MAKELEVEL");
        let output = command.current_dir(self.0.path()).stdin(Stdio::null()).output().unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout).into();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(!stderr.contains("panicked"), "{line}: {stderr}");
        Done { code: output.status.code().unwrap_or(-1), bytes: output.stdout, stdout, stderr }
    }

    pub fn run(&self, args: &str) -> Done {
        self.sh(&format!("profconv {args}"))
    }

    #[track_caller]
    pub fn collapsed(&self, args: &str) -> String {
        self.run(&format!("{args} --to collapsed -o -")).exits(0).stdout
    }

    /// Self cost, inclusive cost and calls, by function. Names must hold no comma, and be distinct.
    #[track_caller]
    pub fn table(&self, args: &str) -> BTreeMap<String, [i64; 3]> {
        let csv = self.run(&format!("{args} --to csv")).exits(0).stdout;
        let row = |line: &str| {
            let cells: Vec<&str> = line.split(',').collect();
            (cells[0].to_owned(), [3, 4, 5].map(|column| cells[column].parse().unwrap_or(0)))
        };
        let rows: BTreeMap<_, _> = csv.lines().skip(1).map(row).collect();
        assert_eq!(rows.len(), csv.lines().count() - 1, "{csv}");
        rows
    }

    #[track_caller]
    pub fn total(&self, args: &str) -> i64 {
        self.collapsed(args)
            .lines()
            .map(|line| line.rsplit_once(' ').unwrap().1.parse::<i64>().unwrap())
            .sum()
    }
}

pub fn read(bytes: &[u8]) -> Profile {
    profconv::read_bytes("input", bytes, &ReadOptions::default()).unwrap()
}

pub fn write(profile: &Profile, format: &str) -> Vec<u8> {
    let mut out = Vec::new();
    Registry::default().get(format).unwrap().write(profile, &WriteOptions::default(), &mut out).unwrap();
    out
}

/// The content of gzip or LZ4; any other bytes as they are.
pub fn without_compression(bytes: &[u8]) -> Vec<u8> {
    let mut decoder: Box<dyn Read> = match bytes {
        [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(bytes)),
        [0x04, 0x22, 0x4d, 0x18, ..] => Box::new(lz4_flex::frame::FrameDecoder::new(bytes)),
        _ => Box::new(bytes),
    };
    let mut plain = Vec::new();
    decoder.read_to_end(&mut plain).unwrap();
    plain
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// `file:line:name`; calls, primitive calls, self and inclusive milliseconds; and the same per caller.
pub type Stat<'a> = (&'a str, [i64; 4], &'a [(&'a str, [i64; 4])]);

/// What cProfile would write.
pub fn pstats(stats: &[Stat]) -> Vec<u8> {
    let sized = |kind: u8, size: usize| [&[kind][..], &(size as u32).to_le_bytes()].concat();
    let key = |key: &str| {
        let [name, line, file] = key.rsplitn(3, ':').collect::<Vec<_>>()[..] else { panic!("{key}") };
        [
            sized(b'(', 3),
            sized(b'u', file.len()),
            file.into(),
            sized(b'i', line.parse().unwrap()),
            sized(b'u', name.len()),
            name.into(),
        ]
        .concat()
    };
    let numbers = |length, [a, b, own, inclusive]: [i64; 4]| {
        let seconds = |ms: i64| [&b"g"[..], &(ms as f64 / 1000.0).to_le_bytes()].concat();
        [
            sized(b'(', length),
            sized(b'i', a as usize),
            sized(b'i', b as usize),
            seconds(own),
            seconds(inclusive),
        ]
        .concat()
    };
    let mut bytes = vec![b'{'];
    for &(function, [calls, primitive, own, inclusive], callers) in stats {
        bytes.extend([key(function), numbers(5, [primitive, calls, own, inclusive]), vec![b'{']].concat());
        bytes.extend(callers.iter().flat_map(|&(caller, values)| [key(caller), numbers(4, values)].concat()));
        bytes.push(b'0');
    }
    bytes.push(b'0');
    bytes
}

/// A number of `size` bytes.
pub fn sized_number(value: u64, size: usize, is_big_endian: bool) -> Vec<u8> {
    if is_big_endian {
        value.to_be_bytes()[8 - size..].to_vec()
    } else {
        value.to_le_bytes()[..size].to_vec()
    }
}

pub const MS: i64 = 1_000_000;

/// 100 ms: `main` calls `load` and `fib`; `load` calls the library's `parse`, which calls back `hook`.
pub fn shop(root: &str, moved: u32) -> Vec<u8> {
    let [main, load, fib, hook] = [(1, "main"), (10, "load"), (20, "fib"), (30, "hook")]
        .map(|(line, name)| format!("{root}/shop/app.py:{}:{name}", line + moved));
    let parse = "/venv/lib/python3.11/site-packages/yaml/parser.py:5:parse";
    pstats(&[
        (&main, [1, 1, 10, 100], &[]),
        (&load, [2, 2, 5, 60], &[(&main, [2, 2, 5, 60])]),
        (parse, [4, 4, 35, 55], &[(&load, [4, 4, 35, 55])]),
        (&hook, [8, 8, 20, 20], &[(parse, [8, 8, 20, 20])]),
        (&fib, [15, 1, 30, 30], &[(&main, [1, 1, 2, 30]), (&fib, [14, 2, 28, 28])]),
    ])
}

pub fn assert_valid(schema: &str, document: &serde_json::Value) {
    let (mut schemas, path) = (boon::Schemas::new(), repository(&format!("schemas/{schema}.schema.json")));
    let index = boon::Compiler::new().compile(path.to_str().unwrap(), &mut schemas).unwrap();
    if let Err(error) = schemas.validate(document, index) {
        panic!("{error:#}");
    }
}

/// Property tests run the same cases every time.
pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// The rows of a CSV text, each by the names of its columns.
pub fn csv_rows(text: &[u8]) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(text).deserialize().map(Result::unwrap).collect()
}

/// The total of a profile's first, second or later metric.
pub fn total_of(profile: &Profile, place: usize) -> i64 {
    profile.total(profile.metric_ids().nth(place).unwrap())
}
