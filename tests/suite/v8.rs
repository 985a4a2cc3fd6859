//! The forms of V8's CPU profiles.

use crate::readers::reads;
use crate::support::*;

/// A profile with one sample in each of some functions `f`, by their line and column in `min.js`.
fn functions_at(places: &[(u32, u32)]) -> String {
    let mut nodes = Vec::new();
    for (id, (line, column)) in places.iter().enumerate() {
        let frame =
            format!(r#""functionName":"f","url":"min.js","lineNumber":{line},"columnNumber":{column}"#);
        nodes.push(format!(r#"{{"id":{id},"callFrame":{{{frame}}},"hitCount":1}}"#));
    }
    format!(r#"{{"nodes":[{}]}}"#, nodes.join(","))
}

#[test]
fn functions_on_one_line_stay_apart_in_one_run_and_between_runs() {
    let apart = "f (min.js:1) [column 18] 1\nf (min.js:1) [column 76] 1\n";
    reads(functions_at(&[(0, 17), (0, 75)]), "", apart);
    let runs = |other| Dir::with("a", functions_at(&[(0, 17)])).and("b", functions_at(&[other]));
    assert_eq!(runs((0, 75)).collapsed("."), apart);
    assert_eq!(runs((0, 17)).collapsed("."), "f (min.js) 2\n");
    // It has moved, and is indented further.
    assert_eq!(runs((4, 19)).collapsed("."), "f (min.js) 2\n");
}

#[test]
fn old_and_wrapped_profiles_are_read() {
    let nodes = r#""nodes":[{"id":1,"callFrame":{"functionName":"(root)"},"children":[2]},
        {"id":2,"callFrame":{"functionName":"f"},"hitCount":3}]"#;
    let head = r#""head":{"functionName":"(root)","id":1,"children":[{"functionName":"f","id":2}]}"#;
    let timed = format!(r#"{{{nodes},"samples":[2,2,2],"timeDeltas":[1,1,1]}}"#);
    for document in [
        format!("{{{nodes}}}"),
        format!(r#"{{{nodes},"samples":[]}}"#),
        format!(r#"{{{head},"samples":[2,2,2]}}"#),
        r#"{"head":{"functionName":"(root)","children":[{"functionName":"f","hitCount":3}]}}"#.into(),
        format!(r#"{{"profile":{timed}}}"#),
        format!(r#"{{"id":4,"result":{{"profile":{timed}}}}}"#),
    ] {
        reads(document, "--metric samples", "f 3\n");
    }
    Dir::with("input", format!("{{{head}}}")).run("input").exits(1).says("no `samples`");
}

#[test]
fn a_functions_lines_share_its_time_as_they_share_its_ticks() {
    let node = r#"{"id":1,"callFrame":{"functionName":"f","url":"a.js","lineNumber":0},
        "positionTicks":[{"line":3,"ticks":3},{"line":5,"ticks":1}]}"#;
    let profile = format!(r#"{{"nodes":[{node}],"samples":[1,1,1,1],"timeDeltas":[0,2,3,3]}}"#);
    reads(&profile, "--lines", "f (a.js:3) 6000\nf (a.js:5) 2000\n");
    reads(&profile, "--lines --metric samples", "f (a.js:3) 3\nf (a.js:5) 1\n");
}

#[test]
fn namesakes_stay_apart_in_outputs_and_get_their_names_back() {
    for (input, apart) in [
        (functions_at(&[(0, 17), (0, 75), (4, 0)]).into_bytes(), ["f [column 18]", "f [column 76]"]),
        (fixture("jfr/jdk17.jfr.gz"), ["Oven.knead (I)J", "Oven.knead (J)J"]),
    ] {
        let dir = Dir::with("input", input);
        let rows = |input: &str| {
            let rows = csv_rows(&dir.run(&format!("{input} --metric samples --to csv")).exits(0).bytes);
            let mut rows: Vec<_> =
                rows.iter().map(|row| [row["function"].clone(), row["self"].clone()]).collect();
            rows.sort();
            rows
        };
        let expected = rows("input");
        assert!(apart.iter().all(|name| expected.iter().any(|row| row[0] == *name)), "{expected:?}");
        for format in ["speedscope", "speedscope --lines", "callgrind", "pprof"] {
            dir.run(&format!("input -o out --to {format}")).exits(0);
            assert_eq!(rows("out"), expected, "{format}");
        }
    }
}
