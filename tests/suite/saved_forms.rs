//! Files as people really save them give what the clean file gives.

use crate::support::*;

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

/// All figures and names, without the line that tells the input by its bytes.
fn graph(profile: &profconv::Profile) -> Vec<String> {
    let text = String::from_utf8(write(profile, "callgrind")).unwrap();
    text.lines().filter(|line| !line.starts_with("# profconv-holds/")).map(String::from).collect()
}

/// A file of each text format, with LF and without a byte order mark.
fn clean_texts() -> Vec<(String, String)> {
    let mut samples = fixtures(&[
        "austin",
        "callgrind",
        "collapsed",
        "cpuprofile",
        "firefox",
        "heap",
        "heapprofile",
        "importtime",
        "perf",
        "speedscope",
        "trace",
    ]);
    samples.push(("json".into(), write(&read(&shop("/srv/größe", 0)), "json")));
    let clean =
        |bytes| String::from_utf8(bytes).unwrap().trim_start_matches('\u{feff}').replace("\r\n", "\n");
    samples.into_iter().map(|(name, bytes)| (name, clean(bytes))).collect()
}

#[test]
fn every_text_format_survives_every_way_of_saving() {
    for (name, text) in clean_texts() {
        let marked = format!("\u{feff}{text}");
        let forms = [
            ("BOM", marked.clone().into_bytes()),
            ("UTF-16LE", utf16(&marked.replace('\n', "\r\n"), u16::to_le_bytes)),
            ("UTF-16BE", utf16(&marked, u16::to_be_bytes)),
            ("CRLF", text.replace('\n', "\r\n").into()),
            ("trailing space", text.replace('\n', " \t\n").into()),
            ("blank lines", format!("\n\n{}\n\n", text.replace('\n', "\n\n")).into()),
            ("banner", format!("Profiling started\n=== job: build ===\n{text}").into()),
            ("log lines after", format!("{}\nDone, bye\n", text.trim_end()).into()),
            ("gzip", gzip(marked.as_bytes())),
            ("zstd", zstd::encode_all(text.as_bytes(), 1).unwrap()),
        ];
        let expected = graph(&read(text.as_bytes()));
        for (form, bytes) in forms {
            let profile = read(&bytes);
            assert!(graph(&profile) == expected, "{name} with {form}: {:?}", profile.account());
        }
    }
}

#[test]
fn text_that_is_not_read_fails_with_its_cause_under_any_format() {
    for (name, text) in clean_texts() {
        let mut forms = vec![
            ("UTF-16 without a byte order mark", utf16(&text, u16::to_le_bytes)),
            ("UTF-16 without a byte order mark", utf16(&text, u16::to_be_bytes)),
        ];
        let with_cr = text.replace('\n', "\r");
        if text.starts_with(['{', '[']) {
            assert!(graph(&read(with_cr.as_bytes())) == graph(&read(text.as_bytes())), "{name}");
        } else {
            forms.push(("CR alone", format!("{with_cr}\n").into()));
            forms.push(("CR alone", gzip(format!("\u{feff}{with_cr}").as_bytes())));
        }
        for (cause, bytes) in forms {
            for format in [None, Some("collapsed".into())] {
                let mut options = profconv::ReadOptions::default();
                options.format = format;
                let profile = profconv::read_bytes("input", &bytes, &options).unwrap();
                let entry = &profile.account().entries[0];
                assert!(entry.status == profconv::Status::Failed, "{name}: {entry}");
                assert!(entry.messages[0].contains(cause), "{name}: {entry}");
            }
        }
    }
    // Threads would share a file of this size.
    Dir::with("large", "main;f 1\r".repeat(300_000)).run("large -j 2").exits(1).says("CR alone");
}

#[test]
fn names_that_differ_only_in_bytes_that_are_not_utf8_stay_apart() {
    for text in [
        "main;grün 3\nmain;grön 4\n",
        "P1;T1;a.py:grün:1 3\nP1;T1;a.py:grön:1 4\n",
        "events: Ir\nfl=a.c\nfn=grün\n1 3\nfn=grön\n1 4\n",
        r#"[{"ph":"X","name":"grün","ts":0,"dur":3},{"ph":"X","name":"grön","ts":3,"dur":4}]"#,
        r#"{"shared":{"frames":[{"name":"grün"},{"name":"grön"}]},
            "profiles":[{"type":"sampled","unit":"none","samples":[[0],[1]],"weights":[3,4]}]}"#,
    ] {
        let latin1: Vec<u8> = text.chars().map(|c| c as u8).collect();
        let dir = Dir::with("latin1", latin1).and("utf8", text);
        let [latin1, utf8] = ["latin1", "utf8"].map(|file| dir.table(file));
        assert_eq!([latin1["gr\u{fffd}FCn"], latin1["gr\u{fffd}F6n"]], [utf8["grün"], utf8["grön"]]);
        dir.run("latin1").exits(0).says("not UTF-8");
        assert!(!dir.run("utf8").stderr.contains("UTF-8"));
    }
}

#[test]
fn a_second_profile_in_one_file_is_not_lost_silently() {
    for bytes in [fixture("speedscope/all-units.json"), fixture("pickle/protocol-4.pstat"), shop("/srv", 0)] {
        Dir::with("a", bytes.repeat(2)).run("a").exits(0).says("partial").says("second");
    }
}
