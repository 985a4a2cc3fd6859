//! Every output agrees with the table on each function's self cost.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::LazyLock;

use base64::Engine;
use profconv::{Profile, ReadOptions, ShapeOptions};
use proptest::prelude::*;
use regex::Regex;

use crate::support::*;

/// Self cost by name. Formats spell signs in their own ways, so only letters and digits count.
type SelfCosts = BTreeMap<String, i64>;

fn sum_by_name<'a>(costs: impl Iterator<Item = (&'a str, i64)>) -> SelfCosts {
    let mut sums = SelfCosts::new();
    for (name, cost) in costs {
        // A format without system names keeps Java's overloads apart by a descriptor in the name.
        static DESCRIPTOR: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r" ?\([^ ]*\)[A-Z\[][^ ]*$| \[[^ ]+\([^ ]*\)[A-Z\[][^ ]*\]$").unwrap()
        });
        let name = DESCRIPTOR.replace(name, "");
        *sums.entry(name.chars().filter(|c| c.is_alphanumeric()).collect()).or_default() += cost;
    }
    sums
}

fn of_table(profile: &Profile) -> SelfCosts {
    let rows = csv_rows(&write(profile, "csv"));
    sum_by_name(rows.iter().map(|row| (&*row["function"], row["self"].parse().unwrap())))
}

/// Of an output that can be read again.
fn read_back(profile: &Profile, format: &str) -> SelfCosts {
    let mut options = ReadOptions::default();
    options.format = Some(format.into());
    let again = profconv::read_bytes("output", &write(profile, format), &options).unwrap();
    let metric =
        again.metric_named(&profile.metric_name(profile.default_metric())).unwrap_or(again.default_metric());
    let functions = again.functions(metric);
    sum_by_name(functions.iter().map(|(function, costs)| (function.name, costs.own.value().unwrap())))
}

/// The table's figures under the names that flame graphs and collapsed stacks show.
fn by_display_name(profile: &Profile) -> SelfCosts {
    let names = profile.display_names();
    let functions = profile.functions(profile.default_metric());
    // Collapsed stacks keep the file `~` of Python's built-ins, which has no letter.
    sum_by_name(names.iter().zip(functions).map(|(name, (_, costs))| (&**name, costs.own.value().unwrap())))
}

fn of_collapsed(profile: &Profile) -> SelfCosts {
    let text = String::from_utf8(write(profile, "collapsed")).unwrap();
    let lines = text.lines().map(|line| line.rsplit_once(' ').unwrap());
    sum_by_name(lines.map(|(stack, cost)| (stack.rsplit(';').next().unwrap(), cost.parse().unwrap())))
}

/// Each box's width, less that of the boxes on it.
fn of_svg(profile: &Profile) -> SelfCosts {
    let page = String::from_utf8(write(profile, "svg")).unwrap();
    static ENTITY: LazyLock<Regex> = LazyLock::new(|| Regex::new("&[a-z]+;").unwrap());
    static BOX: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"<title>([^<]*) \([^(<]*\)</title><rect x="[^"]*" y="(\d+)"[^>]* fg:x="(\d+)" fg:w="(\d+)""#,
        )
        .unwrap()
    });
    let mut boxes = BTreeMap::<(i64, i64), (String, i64)>::new();
    for found in BOX.captures_iter(&page) {
        let [y, start, width] = [2, 3, 4].map(|group| found[group].parse::<i64>().unwrap());
        boxes.insert((y, start), (ENTITY.replace_all(&found[1], "").into(), width));
    }
    let own = |(&(y, start), (_, width)): (&(i64, i64), &(String, i64))| {
        let on_it = boxes.range((y - 16, start)..(y - 16, start + width));
        width - on_it.map(|(_, (_, width))| width).sum::<i64>()
    };
    sum_by_name(boxes.iter().map(|entry| (&*entry.1.0, own(entry))))
}

/// A column of the page's data: zigzag varints, deflated, in base64.
fn column(packed: &serde_json::Value) -> Vec<i64> {
    let deflated = base64::engine::general_purpose::STANDARD.decode(packed.as_str().unwrap()).unwrap();
    let mut bytes = Vec::new();
    flate2::read::ZlibDecoder::new(&deflated[..]).read_to_end(&mut bytes).unwrap();
    let number =
        |digits: &[u8]| digits.iter().rev().fold(0u64, |sum, digit| sum << 7 | u64::from(digit & 0x7f));
    let zigzags = bytes.split_inclusive(|byte| byte & 0x80 == 0).map(number);
    zigzags.map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64)).collect()
}

/// Of the page's table, and of the frames that it draws.
fn of_html(profile: &Profile) -> [SelfCosts; 2] {
    let page = String::from_utf8(write(profile, "html")).unwrap();
    let data = page.split_once(r#"type="application/json">"#).unwrap().1.split_once("</script>").unwrap().0;
    let data: serde_json::Value = serde_json::from_str(data).unwrap();
    let metric = &data["metrics"][data["defaultMetric"].as_u64().unwrap() as usize];
    let name = |function: i64| data["texts"]["names"][function as usize].as_str().unwrap();
    let listed = (0..).zip(column(&metric["functions"]["own"]));
    // The first frame is the root.
    let drawn = column(&metric["stacks"]["fn"]).into_iter().zip(column(&metric["stacks"]["own"])).skip(1);
    [
        sum_by_name(listed.map(|(id, own)| (name(id), own))),
        sum_by_name(drawn.map(|(id, own)| (name(id), own))),
    ]
}

#[track_caller]
fn assert_close(found: &SelfCosts, expected: &SelfCosts, slack: i64, what: &str) {
    for name in found.keys().chain(expected.keys()) {
        let [found, expected] = [found, expected].map(|costs| costs.get(name).copied().unwrap_or(0));
        assert!(
            (found - expected).abs() <= slack,
            "{what}: `{name}` has {found}, and {expected} in the table"
        );
    }
}

fn assert_outputs_agree(profile: &Profile, what: &str) {
    let metric = profile.default_metric();
    let costs: Vec<i64> = profile.samples().map(|sample| sample.values()[metric]).collect();
    let table = of_table(profile);
    for format in ["json", "pprof"] {
        assert_close(&read_back(profile, format), &table, 0, &format!("{what} as {format}"));
    }
    // The other formats leave negative values out, and say so.
    if costs.iter().any(|&cost| cost < 0) || profile.total(metric) == 0 {
        return;
    }
    // Austin has whole microseconds, and pstats has seconds as floats.
    for (format, slack) in
        [("callgrind", 0), ("speedscope", 0), ("pstats", 1), ("austin", 1000 * costs.len() as i64)]
    {
        let is_time = profile.metrics()[metric].unit == profconv::Unit::Nanoseconds;
        assert_close(
            &read_back(profile, format),
            &table,
            if is_time { slack } else { 0 },
            &format!("{what} as {format}"),
        );
    }
    for page in of_html(profile) {
        assert_close(&page, &table, 0, &format!("{what} as html"));
    }
    let shown = by_display_name(profile);
    assert_close(&of_collapsed(profile), &shown, 0, &format!("{what} as collapsed"));
    let too_narrow = costs.iter().filter(|&&cost| cost <= profile.total(metric) / 10_000).sum();
    assert_close(&of_svg(profile), &shown, too_narrow, &format!("{what} as svg"));
}

/// No filter, and one of each kind. The patterns match about half of any profile's functions.
fn filters() -> [ShapeOptions; 5] {
    let half = "^[<_a-m]";
    let [none, mut focused, mut hidden, mut dropped, mut grouped] = <[ShapeOptions; 5]>::default();
    focused.focus.push(half.into());
    hidden.hide.push(half.into());
    dropped.drop.push("stdlib".into());
    grouped.rename.push(("[a-f]".into(), "x".into()));
    grouped.group_by.push("thread".into());
    // Outputs are held against the functions by name.
    [none, focused, hidden, dropped, grouped].map(|mut options| {
        options.full_names = true;
        options
    })
}

#[test]
fn for_every_fixture() {
    for (name, bytes) in fixtures(&ALL_FOLDERS) {
        for (index, options) in filters().iter().enumerate() {
            assert_outputs_agree(
                &read(&bytes).shape(options).unwrap(),
                &format!("{name} with filter {index}"),
            );
        }
    }
}

/// A callgrind file of five functions, any of which may have no cost, and any calls between them.
fn call_graph() -> impl Strategy<Value = String> {
    let own = prop::collection::vec(prop_oneof![Just(0), 1..1000u32], 5);
    let calls = prop::collection::vec((0..5usize, 0..5usize, 0..500u32), 0..8);
    (own, calls).prop_map(|(own, calls)| {
        let names = ["aaa", "load", "main", "parse", "work"];
        let mut text = String::from("events: Ir\nfl=app.c\n");
        for (function, cost) in own.iter().enumerate() {
            text += &format!("fn={}\n1 {cost}\n", names[function]);
            for (_, callee, cost) in calls.iter().filter(|call| call.0 == function) {
                text += &format!("cfn={}\ncalls=2 1\n2 {cost}\n", names[*callee]);
            }
        }
        text
    })
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn for_random_call_graphs_and_stacks(graph in call_graph(), stacks in "((aaa;|main;|zzz;){1,4}work [1-9]\n){0,5}") {
        let mut counting = ReadOptions::default();
        counting.input_metric = Some("Ir:count".into());
        let sampled = profconv::read_bytes("stacks", stacks.as_bytes(), &counting).unwrap();
        let profile = Profile::merge([&read(graph.as_bytes()), &sampled]).unwrap();
        for options in filters() {
            assert_outputs_agree(&profile.clone().shape(&options).unwrap(), "it");
        }
    }
}
