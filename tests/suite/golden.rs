//! Every writer's bytes, for one input of each kind. They change only with `make golden`.

use crate::support::*;

const AUSTIN: &str = "# austin: 3.7.0\n# mode: wall\n\n\
    P7;T0:7;/srv/shop/app.py:main:3;/srv/shop/app.py:Cart.<lambda> 2:41 1500\n\
    P7;T0:8;/srv/shop/app.py:main:4 2500\nP7;T0:8 1000\n";

fn inputs() -> Dir {
    Dir::with("runs/a.prof", shop("/srv", 0))
        .and("runs/b.austin", AUSTIN)
        .and("new/a.prof", shop("/ci/job/7", 2))
}

#[track_caller]
fn check(name: &str, bytes: &[u8]) {
    let path = repository("golden").join(name);
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        std::fs::write(&path, bytes).unwrap();
    }
    assert!(
        std::fs::read(&path).is_ok_and(|golden| golden == bytes),
        "golden/{name} differs or is missing; if that is meant, run `make golden`"
    );
}

/// The JSON that an HTML report embeds. The rest of the page is a copy of its sources.
fn data_of_page(page: &[u8]) -> Vec<u8> {
    let page = std::str::from_utf8(page).unwrap();
    let (_, rest) = page.split_once(r#"<script id="data" type="application/json">"#).unwrap();
    let (json, _) = rest.split_once("</script>").unwrap();
    let data: serde_json::Value = serde_json::from_str(json).unwrap();
    format!("{data:#}\n").into_bytes()
}

#[test]
fn every_writer_has_its_golden() {
    let dir = inputs();
    for format in profconv::Registry::default().iter() {
        let bytes = dir.run(&format!("runs --to {} -o -", format.name())).exits(0).bytes;
        match format.name() {
            // The compressor's bytes depend on the processor.
            "pprof" => check("runs.pb", &dir.sh("profconv runs --to pprof -o - | gunzip").exits(0).bytes),
            "html" => check("runs.html.json", &data_of_page(&bytes)),
            _ => check(&format!("runs{}", format.file_type().extension), &bytes),
        }
    }
    for (format, name) in [
        ("table", "diff.txt"),
        ("markdown", "diff.md"),
        ("csv", "diff.csv"),
        ("json", "diff.json"),
        ("svg", "diff.svg"),
    ] {
        check(name, &dir.run(&format!("diff runs new --to {format} -o -")).exits(0).bytes);
    }
    check("report.json", &dir.run("runs -o out.svg --report -").exits(0).bytes);
}

#[test]
fn json_outputs_fit_their_schemas() {
    if std::env::var_os("UPDATE_GOLDEN").is_none() {
        for (schema, name) in
            [("profile", "runs.profconv.json"), ("diff", "diff.json"), ("report", "report.json")]
        {
            assert_valid(
                schema,
                &serde_json::from_slice(&std::fs::read(repository("golden").join(name)).unwrap()).unwrap(),
            );
        }
    }
    let everything = profconv::read(&[repository("tests/data")], &Default::default()).unwrap();
    assert_valid("profile", &serde_json::from_slice(&write(&everything, "json")).unwrap());
}

/// The file was written by the first release from the inputs above, and must never be written again.
#[test]
fn a_stored_profile_of_format_version_1_opens_whole() {
    let dir = inputs().and("stored.json", fixture("stored/version-1.profconv.json"));
    assert_eq!(dir.total("stored.json"), 105 * MS);
    // The first release knew its recordings by checksums alone.
    let list = regex::bytes::Regex::new("(?s-u).?profconv-holds/[^/]*/").unwrap();
    for format in ["pprof", "callgrind", "csv", "austin"] {
        let [stored, recorded] = ["stored.json", "runs"]
            .map(|input| dir.run(&format!("{input} --to {format} -o -")).exits(0).bytes);
        let [stored, recorded] =
            [stored, recorded].map(|bytes| list.replace(&without_compression(&bytes), b"").into_owned());
        assert!(stored == recorded, "{format}");
    }
}

#[test]
fn a_newer_format_version_is_refused() {
    let dir = Dir::with("future.json", r#"{"profconv": 2, "something": "else"}"#);
    dir.run("future.json").exits(1).says("format version 2").says("install a newer one");
}
