//! Hostile files are refused by name, within 1 GB of address space.

use crate::support::*;

#[track_caller]
fn refused(bytes: impl AsRef<[u8]>, cause: &str) {
    Dir::with("hostile", bytes)
        .sh("ulimit -v 1000000 && profconv hostile -j 2")
        .exits(1)
        .says("hostile")
        .says(cause);
}

/// `head`, then `body` repeated, as gzip members.
fn bomb(head: &[u8], body: &[u8], times: usize) -> Vec<u8> {
    [gzip(head), gzip(body).repeat(times)].concat()
}

const SPEEDSCOPE: &[u8] = br#"{"$schema":"https://www.speedscope.app/file-format-schema.json","x":"#;

#[test]
fn endless_lines_and_values() {
    refused(bomb(b"# austin: 3.7.0\n", &[b'a'; 1 << 20], 1024), "limit of 64 MiB");
    refused(bomb(b"a;", &[b'a'; 1 << 20], 1024), "limit of 64 MiB");
    refused(bomb(SPEEDSCOPE, &[b' '; 1 << 20], 1024), "limit of 64 MiB");
    refused(bomb(b"MOJ\x03\x01", &[b'a'; 1 << 20], 1024), "limit of 64 MiB");
}

#[test]
fn compression_bombs() {
    let comment = [&b"# "[..], &[b'x'; 1 << 20], b"\n"].concat();
    let frame = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    refused(
        [frame(b"# austin: 3.7.0\n"), frame(&comment).repeat(4096)].concat(),
        "unpacks to more than the limit",
    );
    refused([frame(&shop("/srv", 0)), frame(&comment).repeat(4096)].concat(), "held whole");
    refused(bomb(b"# austin: 3.7.0\n", &b"#\n".repeat(1 << 19), 256), "unpacks to more than the limit");
    let distinct = gzip(format!("{} 1\n", ";a".repeat(900_000)).as_bytes());
    refused(
        (0..99)
            .flat_map(|n| [gzip(format!("x{n}").as_bytes()), distinct.clone()].concat())
            .collect::<Vec<_>>(),
        "limit on memory",
    );
    refused((0..9).fold(b"a;b 1\n".to_vec(), |bytes, _| gzip(&bytes)), "limit of 6 layers");
}

#[test]
fn nesting_and_references() {
    let key = b"{)\x03z\x01ai\x01\0\0\0z\x01f";
    refused([&key[..], &b")\x01".repeat(1_000_000)].concat(), "limit of 100 levels");
    refused([&key[..], b"\xa9\x01r\0\0\0\0"].concat(), "a function's value is not");
    refused([&key[..], b"(\xff\xff\xff\x7f"].concat(), "ends inside a record");
    let pickle = b"\x80\x02}q\0U\x01aK\x01U\x01f\x87";
    refused([&pickle[..], b"q\x01", &b"h\x01\x86q\x01".repeat(200), b"."].concat(), "not a dictionary");
    refused([&pickle[..], b"h\0s."].concat(), "a function's value is not");
    refused([&pickle[..], b"r\xff\xff\xff\x7f"].concat(), "limit of 8,000,000 objects");
    refused([SPEEDSCOPE, &[b'['; 1_000_000]].concat(), "ends before it is complete");
}

#[test]
fn repeats_cannot_demand_quadratic_work() {
    let start = b"MOJ\x04\x02\x01\x001\0\x0b\x02a.py\0\x03\x01\x02\x02\x01\0\0\0";
    let deep = [&start[..], &b"\x05\x01".repeat(100_000), b"\x09\x01"].concat();
    refused([deep, b"\x02\x01\x001\0\x0d\x09\x01".repeat(100_000)].concat(), "limit on work");
    refused(format!("{} 1\n", "a;".repeat(1_000_001)), "limit of 1000000 frames");
}

#[test]
fn an_overflowing_sum_is_an_error() {
    let half = format!("a;b {}\n", i64::MAX / 2 + 1);
    refused(half.repeat(2), "2^63");
    refused("P1;T1;a.py:f:1 9223372036854776\n", "2^63");
    Dir::with("a", &half).and("b", &half).run(".").exits(1).says("over all inputs");
}

#[test]
fn a_stack_100000_deep_goes_through_every_writer() {
    let stack: Vec<String> = (0..100_000).map(|depth| format!("f{}", depth % 50_000)).collect();
    let dir = Dir::with("deep", format!("{} 7\n", stack.join(";")));
    for format in profconv::Registry::default().iter() {
        dir.run(&format!("deep --to {} -o out", format.name())).exits(0).says("samples 7");
        if ["pprof", "callgrind", "collapsed", "speedscope", "austin", "pstats", "json"]
            .contains(&format.name())
        {
            assert_eq!(dir.total("out"), 7, "{}", format.name());
        }
    }
    dir.run("diff deep deep --to svg,table,json,pprof -o diff/").exits(0);
}

#[test]
fn output_that_grows_with_the_square_of_the_depth_is_refused() {
    let events: Vec<_> = (0..200_000)
        .map(|at| format!(r#"{{"type":"{}","frame":0,"at":{at}}}"#, if at < 100_000 { "O" } else { "C" }))
        .collect();
    let dir = Dir::with(
        "a",
        format!(
            r#"{{"shared":{{"frames":[{{"name":"f"}}]}},"profiles":[{{"type":"evented","unit":"none","events":[{}]}}]}}"#,
            events.join(",")
        ),
    );
    dir.run("a -o out.folded").exits(1).says("exceeds the limit");
    dir.run("a --to svg,callgrind,table").exits(0).shows("199,999");
}

/// JSON may end in any amount of blank space, which makes a shard large without making it slow to read.
#[test]
fn a_pipe_may_be_as_large_as_a_file_and_an_option_lifts_the_limit() {
    let dir = Dir::with("run", "a;b 7\n");
    let shard = dir.run("run --to json -o -").exits(0).bytes;
    let (front, back) = shard.split_at(shard.iter().rposition(|&byte| byte == b'}').unwrap());
    let large = [front, &vec![b' '; 70 << 20], back].concat();
    let dir = dir.and("large.json.zst", zstd::encode_all(&large[..], 1).unwrap()).and("large.json", large);
    dir.sh("cat large.json | profconv -").exits(0).says("samples 7");
    for command in ["profconv large.json.zst", "cat large.json.zst | profconv -"] {
        dir.sh(command).exits(1).says("--no-limits reads it");
        dir.sh(&format!("{command} --no-limits")).exits(0).says("samples 7");
    }
}
