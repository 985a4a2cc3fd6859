//! The HTML report: one self-contained page, with every metric.
//!
//! The page's sources are in `page/`. Its scripts are ES modules, so that editors and `tsc` follow their
//! imports; here they are joined into one, which spares the build a bundler.

pub(crate) mod data;
pub(crate) mod figures;
pub(crate) mod pack;
mod selections;
mod source;
pub(crate) mod stacks;
mod timeline;

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::format::Format;
use super::writing::{Feature, FileType, Homes, WriteOptions, Written};
use crate::ir::Profile;
use crate::transform::without_order;

pub(super) const FORMAT: Format = Format::only_written(FILE_TYPE, write);

pub(crate) const FILE_TYPE: FileType = FileType {
    other_names: &["*.htm"],
    carries: "tables, callers and callees, flame graphs, one input's timeline, all metrics, labels that were kept, the account of inputs",
    loses: "running lines without a source root; in very large profiles the least costly frames",
    features: &[Feature::Stacks, Feature::Order],
    ..FileType::new("html", ".html")
};

fn write(profile: &Profile, options: &WriteOptions, out: &mut dyn Write) -> Written {
    let is_ordered = profile.groups.iter().any(|group| group.place.is_some());
    let summed = is_ordered.then(|| without_order(profile.clone()));
    let shown = summed.as_ref().unwrap_or(profile);
    let homes = Homes::hidden(shown);
    let mut report = data::report(shown, options, &homes)?;
    let has_timeline = is_ordered && profile.about.recordings.len() == 1;
    if let Some(timeline) = has_timeline.then(|| timeline::timeline(profile, shown)).flatten() {
        report["timeline"] = timeline;
    }
    write_page(report, &homes, out)?;
    // What the page leaves out, it says itself.
    Ok(Vec::new())
}

const HEAD: &str = include_str!("page/head.html");
const BODY: &str = include_str!("page/page.html");
const STYLES: [&str; 3] =
    [include_str!("page/base.css"), include_str!("page/panels.css"), include_str!("page/table.css")];
/// Each comes after those that it imports. They end up in one scope, so top-level names must be unique.
const MODULES: [&str; 22] = [
    include_str!("page/data.js"),
    include_str!("page/format.js"),
    include_str!("page/dom.js"),
    include_str!("page/route.js"),
    include_str!("page/filter.js"),
    include_str!("page/functions.js"),
    include_str!("page/order.js"),
    include_str!("page/table.js"),
    include_str!("page/columns.js"),
    include_str!("page/tree.js"),
    include_str!("page/changes.js"),
    include_str!("page/canvas.js"),
    include_str!("page/flame.js"),
    include_str!("page/roll-up.js"),
    include_str!("page/window.js"),
    include_str!("page/timeline.js"),
    include_str!("page/listing.js"),
    include_str!("page/function-page.js"),
    include_str!("page/inputs.js"),
    include_str!("page/selectors.js"),
    include_str!("page/header.js"),
    include_str!("page/main.js"),
];

const TREND_BODY: &str = include_str!("page/trend.html");
const TREND_STYLES: [&str; 2] = [STYLES[0], include_str!("page/trend.css")];
const TREND_MODULES: [&str; 4] = [MODULES[0], MODULES[1], MODULES[2], include_str!("page/trend.js")];

pub(crate) fn write_page(report: Value, homes: &Homes, out: &mut dyn Write) -> io::Result<()> {
    fill(BODY, &[style(&STYLES)], &[script(&MODULES)], &without_homes(report, homes), out)
}

/// A trend shows reports in frames. Those inherit its policy, which must so allow their style and script too.
pub(crate) fn write_trend_page(data: Value, homes: &Homes, out: &mut dyn Write) -> io::Result<()> {
    let styles = [style(&TREND_STYLES), style(&STYLES)];
    fill(TREND_BODY, &styles, &[script(&TREND_MODULES), script(&MODULES)], &without_homes(data, homes), out)
}

/// Writes a page with the first of these styles and scripts. Its policy allows just them all, and no request.
fn fill(
    body: &str,
    styles: &[String],
    scripts: &[String],
    data: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    let hash = |text: &String| format!(" 'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text)));
    let policy = format!(
        "default-src 'none'; script-src{}; style-src{}; img-src data:; worker-src blob:; base-uri about:; form-action 'none'",
        String::from_iter(scripts.iter().map(hash)),
        String::from_iter(styles.iter().map(hash)),
    );
    let head = HEAD.replace("{{policy}}", &policy).replace("{{style}}", &styles[0]);
    // The data goes in last, so no text of the profile is taken for a slot. Without a `<`, none can end its element.
    let body = body.replace("{{script}}", &scripts[0]).replacen("{{data}}", &data.replace('<', "\\u003c"), 1);
    write!(out, "{head}{body}")
}

/// Data as JSON, with the home directories hidden in all of its texts. All that the page holds passes through here.
fn without_homes(mut json: Value, homes: &Homes) -> String {
    let mut pending = vec![&mut json];
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => *text = homes.text(text).into_owned(),
            Value::Array(items) => pending.extend(items),
            Value::Object(members) => pending.extend(members.values_mut()),
            _ => {}
        }
    }
    json.to_string()
}

/// An object with the members of another too, which replace those of the same name.
pub(crate) fn with(mut object: Value, mut more: Value) -> Value {
    if let (Value::Object(members), Value::Object(more)) = (&mut object, &mut more) {
        members.append(more);
    }
    object
}

/// Browsers hash a text after turning CRLF into LF, which `lines` does too.
fn style(sheets: &[&str]) -> String {
    sheets.iter().flat_map(|sheet| sheet.lines()).flat_map(|line| [line, "\n"]).collect()
}

/// The modules as one, without their imports and exports.
fn script(modules: &[&str]) -> String {
    let lines = modules.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import "));
    lines.flat_map(|line| [line.strip_prefix("export ").unwrap_or(line), "\n"]).collect()
}
