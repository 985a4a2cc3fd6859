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

#[test]
fn every_text_format_survives_every_way_of_saving() {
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
    for (name, bytes) in samples {
        let text = String::from_utf8(bytes).unwrap().trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let marked = format!("\u{feff}{text}");
        let forms = [
            ("BOM", marked.clone().into_bytes()),
            ("UTF-16LE", utf16(&marked.replace('\n', "\r\n"), u16::to_le_bytes)),
            ("UTF-16BE", utf16(&marked, u16::to_be_bytes)),
            ("UTF-16 without a BOM", utf16(&text, u16::to_le_bytes)),
            ("CRLF", text.replace('\n', "\r\n").into()),
            ("CR", text.replace('\n', "\r").into()),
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
fn latin1_names_are_the_same_functions() {
    for text in [
        "main;größe 3\n",
        "P1;T1;café.py:größe:1 3\n",
        "events: Ir\nfl=café.c\nfn=größe\n1 3\n",
        r#"{"shared":{"frames":[{"name":"größe"}]},"profiles":[{"type":"sampled","unit":"none","samples":[[0]],"weights":[3]}]}"#,
    ] {
        let latin1: Vec<u8> = text.chars().map(|c| c as u8).collect();
        assert_eq!(
            String::from_utf8(write(&read(&latin1), "csv")),
            String::from_utf8(write(&read(text.as_bytes()), "csv"))
        );
    }
}

#[test]
fn a_second_profile_in_one_file_is_not_lost_silently() {
    for bytes in [fixture("speedscope/all-units.json"), fixture("pickle/protocol-4.pstat"), shop("/srv", 0)] {
        Dir::with("a", bytes.repeat(2)).run("a").exits(0).says("partial").says("second");
    }
}
