//! The library's options, from dicts that have every key. The keys are the command's names.

use std::path::PathBuf;

use profconv::{Budgets, DiffOptions, Error, Pattern, Pipeline, ReadOptions, ShapeOptions, WriteOptions};
use pyo3::prelude::*;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Read {
    format: Option<String>,
    include: Vec<String>,
    exclude: Vec<String>,
    symbols: Vec<PathBuf>,
    input_metric: Option<String>,
    labels: Vec<String>,
    all_labels: bool,
    tag: Vec<(String, String)>,
    time: Option<String>,
    keep_all: bool,
    no_limits: bool,
    pub strict: bool,
}

impl Read {
    pub(crate) fn options(self) -> ReadOptions {
        let mut options = ReadOptions::default();
        options.format = self.format;
        options.include = self.include;
        options.exclude = self.exclude;
        options.symbols = self.symbols;
        options.input_metric = self.input_metric;
        options.labels = self.labels;
        options.all_labels = self.all_labels;
        options.tags = self.tag;
        options.time = self.time;
        options.keep_all = self.keep_all;
        options.no_limits = self.no_limits;
        options
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Shape {
    metric: Option<String>,
    #[pyo3(item("where"))]
    select: Vec<(String, String)>,
    paths: Option<String>,
    full_names: bool,
    no_inline: bool,
    map_path: Vec<(String, String)>,
    rename: Vec<(String, String)>,
    focus: Vec<String>,
    ignore: Vec<String>,
    hide: Vec<String>,
    show: Vec<String>,
    package: Vec<String>,
    drop: Vec<String>,
    group_by: Vec<String>,
}

impl Shape {
    /// The pipeline that shapes so, and keeps these labels.
    pub(crate) fn pipeline(self, labels: Vec<String>) -> Result<Pipeline, Error> {
        let mut reading = ReadOptions::default();
        reading.labels = labels;
        Pipeline::new(&reading, &self.options()?)
    }

    pub(crate) fn options(self) -> Result<ShapeOptions, Error> {
        let mut options = ShapeOptions::default();
        options.metric = self.metric;
        options.select = self.select;
        options.full_paths = match self.paths.as_deref() {
            None | Some("auto") => false,
            Some("full") => true,
            Some(other) => return Err(Error::Option(format!("paths takes auto or full, not `{other}`"))),
        };
        options.full_names = self.full_names;
        options.no_inline = self.no_inline;
        options.map_paths = self.map_path;
        options.rename = self.rename;
        options.focus = self.focus;
        options.ignore = self.ignore;
        options.hide = self.hide;
        options.show = self.show;
        options.packages = self.package;
        options.drop = self.drop;
        options.group_by = self.group_by;
        Ok(options)
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Write {
    title: Option<String>,
    lines: bool,
    inverted: bool,
    icicle: bool,
    sort: Vec<String>,
    top: Option<usize>,
    width: Option<usize>,
    callers: Option<String>,
    callees: Option<String>,
    by: Vec<String>,
    rows: Vec<String>,
    list: Option<String>,
    source_root: Vec<PathBuf>,
}

impl Write {
    pub(crate) fn options(self) -> Result<WriteOptions, Error> {
        let mut options = WriteOptions::default();
        options.title = self.title.unwrap_or_default();
        options.lines = self.lines;
        options.inverted = self.inverted;
        options.icicle = self.icicle;
        options.sort = self.sort;
        options.top = self.top;
        options.width = self.width;
        options.callers = self.callers;
        options.callees = self.callees;
        options.by = self.by.iter().flat_map(|name| name.parse()).collect();
        options.rows = self.rows.iter().map(|text| Pattern::new(text)).collect::<Result<_, _>>()?;
        options.list = self.list.as_deref().map(Pattern::new).transpose()?;
        options.source_roots = self.source_root;
        Ok(options)
    }
}

/// The limits are percentages.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Diff {
    fail_above: Option<f64>,
    fail_total_above: Option<f64>,
    pub min_share: Option<f64>,
    min_gain: Option<String>,
    per: Option<String>,
    budgets: Option<PathBuf>,
    lines: bool,
    runs: bool,
}

impl Diff {
    pub(crate) fn options(&self) -> Result<DiffOptions, Error> {
        let budgets = self.budgets.as_deref().map(Budgets::load).transpose()?;
        let mut options = DiffOptions::from(budgets.unwrap_or_default());
        options.lines = self.lines;
        options.runs |= self.runs;
        options.per = self.per.clone().or(options.per);
        let gate = &mut options.gate;
        gate.fail_above = self.fail_above.map(fraction).transpose()?.or(gate.fail_above);
        gate.fail_total_above = self.fail_total_above.map(fraction).transpose()?.or(gate.fail_total_above);
        gate.min_share = self.min_share.map(fraction).transpose()?.unwrap_or(gate.min_share);
        gate.min_gain = self.min_gain.as_deref().map(str::parse).transpose()?.or(gate.min_gain);
        Ok(options)
    }
}

pub(crate) fn fraction(percent: f64) -> Result<f64, Error> {
    match percent.is_finite() && percent >= 0.0 {
        true => Ok(percent / 100.0),
        false => {
            Err(Error::Option(format!("a percentage must be a number that is not negative, not {percent}")))
        }
    }
}
