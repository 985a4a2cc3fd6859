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
