//! zip and tar files give what their directory gives.

use std::io::Write;

use crate::support::*;

fn zip(members: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in members {
        writer.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

#[test]
fn every_kind_of_archive_gives_the_bytes_of_its_directory() {
    let mut members = fixtures(&ALL_FOLDERS);
    let long = "long/".repeat(30);
    members.extend([
        (format!("{long}w.pstat"), shop("/srv", 0)),
        (format!("{long}w.pstat.json"), br#"{"host": "web1"}"#.into()),
        (format!("{long}w (1).pstat"), shop("/srv", 0)),
    ]);
    let dir = members
        .iter()
        .fold(Dir::with("d.zip", zip(&members)), |dir, (name, bytes)| dir.and(&format!("d/{name}"), bytes));
    dir.sh("tar cf d.tar d && tar czf d.tar.gz --format=pax -C d .").exits(0);
    let zstd = zstd::encode_all(&dir.read("d.tar")[..], 1).unwrap();
    let nested = zip(&[("inner.tar.gz".into(), dir.read("d.tar.gz"))]);
    let dir = dir.and("d.tar.zst", zstd).and("nested.zip", nested);
    let expected = dir.run("d --group-by host --to callgrind -o -").exits(0).shows("host=web1").bytes;
    for input in ["d.zip", "d.tar", "d.tar.gz", "d.tar.zst", "nested.zip", "- < d.tar.gz", "- < d.zip"] {
        assert!(
            dir.run(&format!("{input} --group-by host --to callgrind -o -"))
                .exits(0)
                .says("1 left out")
                .bytes
                == expected,
            "{input}"
        );
    }
}

#[test]
fn a_message_names_the_member() {
    let dir = Dir::with(
        "run.zip",
        zip(&[("prof/a.prof".into(), shop("/srv", 0)[..99].into()), ("b".into(), b"a;b 1\n".into())]),
    );
    dir.run("run.zip").exits(0).says("run.zip:prof/a.prof (pstats): failed");
    dir.run("run.zip --exclude '*.prof' --strict").exits(0);
}

#[test]
fn a_cut_archive_is_never_taken_for_a_whole_one() {
    let dir = Dir::with("d/a", "a;b 1\n").and("d/b", "a;b 1\n".repeat(200));
    dir.sh("tar cf d.tar d/a d/b").exits(0);
    for length in [1024, 1200, 1536, 2000, 3072] {
        dir.sh(&format!("head -c {length} d.tar > cut.tar && profconv cut.tar")).exits(1).says("cut.tar");
    }
}

#[test]
fn a_members_path_cannot_leave_the_output_directory() {
    let dir = Dir::with(
        "in/run.zip",
        zip(&[("../../up.folded".into(), b"a;b 1\n".into()), ("/abs/x.folded".into(), b"a;b 1\n".into())]),
    );
    dir.run("in/run.zip --each --to collapsed -o in/out/").exits(0);
    assert_eq!(dir.files(""), ["in/out/abs/x.folded", "in/out/up.folded", "in/run.zip"]);
}
