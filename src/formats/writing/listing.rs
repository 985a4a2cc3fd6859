//! A function's source, with the cost of each line.

use std::path::PathBuf;

use super::source_files::SourceRoots;
use crate::analysis::{Costs, FunctionInfo, Places, Totals, place_totals};
use crate::error::Error;
use crate::ir::{Figure, FrameId, FunctionId, MetricId, Profile};
use crate::languages::{self, Numbered};
use crate::pattern::Pattern;

/// The most lines that are shown after the last one with cost, and before the first if the definition is not found.
const MARGIN: u32 = 2;
/// How far below its first line a function's name may stand, after decorators or a long return type.
const HEAD_LINES: usize = 20;
/// What starts a definition in Python, Ruby, Rust, Go and JavaScript.
const KEYWORDS: [&str; 4] = ["def", "fn", "func", "function"];

/// One function, line by line.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Listing<'a> {
    /// The function.
    pub function: FunctionInfo<'a>,
    /// Its totals.
    pub costs: Costs,
    /// What became of the search for its source.
    pub source: SourceState,
    /// From its definition to just past its last line with cost. Without a source, only the lines with cost.
    /// Cost that has no line is on line 0.
    pub lines: Vec<ListingLine>,
    /// Whether some of the cost is from inputs that record no lines, and stands on the function's first.
    pub has_cost_without_lines: bool,
}

/// What became of the search for a function's source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SourceState {
    /// The inputs record no lines of the function, as cProfile does not, so no file was looked for.
    NoLines,
    /// No file below the roots ends like its path.
    Missing,
    /// The file is there, and fits.
    Found(PathBuf),
    /// The file is there, but may be another one, or of another version.
    Misfit {
        /// The file.
        path: PathBuf,
        /// What does not fit.
        reason: String,
    },
}

/// One line of a [`Listing`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ListingLine {
    /// Counted from 1.
    pub number: u32,
    /// Its text, if the file was found and is that long.
    pub text: Option<String>,
    /// The cost of the line itself.
    pub own: Figure,
    /// That, and the cost of the calls that it makes.
    pub inclusive: Figure,
}

impl Listing<'_> {
    /// What a reader should know of the source and the lines.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        match &self.source {
            SourceState::NoLines => {
                remarks.push("its inputs record no lines, so there are only the function's totals".into())
            }
            SourceState::Missing if self.function.path.is_empty() => {
                remarks.push("its source file was not recorded".into())
            }
            SourceState::Missing => remarks.push(format!(
                "{} is not found; name the checkout with the option `source_root` DIR",
                self.function.path
            )),
            SourceState::Misfit { path, reason } => {
                remarks.push(format!("{} does not seem to fit the profile: {reason}", path.display()))
            }
            SourceState::Found(_) => {}
        }
        if self.has_cost_without_lines {
            remarks.push("the cost from inputs that record no lines stands on its first line".into());
        }
        remarks
    }
}

impl Profile {
    /// The functions with cost that a pattern [picks](Pattern::picks), with their source, the highest self cost first.
    ///
    /// Files are looked for below `roots`, by the ends of their paths, so they may be of another checkout.
    /// Nothing outside the roots is opened.
    ///
    /// # Errors
    /// If a root is not a directory.
    pub fn listings(
        &self,
        pattern: &Pattern,
        roots: &[PathBuf],
        metric: MetricId,
    ) -> Result<Vec<Listing<'_>>, Error> {
        let lister = Lister::new(self, roots, metric)?;
        let picked = pattern.picks(self);
        let mut matches = self.functions(metric);
        matches.retain(|(function, costs)| picked[function.id.index()] && costs.inclusive.value() != Some(0));
        matches.sort_by_key(|(_, costs)| {
            std::cmp::Reverse([costs.own, costs.inclusive].map(|cost| cost.value().map(i64::abs)))
        });
        Ok(matches.into_iter().map(|(function, costs)| lister.listing(function.id, costs)).collect())
    }
}

/// Makes listings of one profile in one metric.
pub(crate) struct Lister<'a> {
    profile: &'a Profile,
    roots: SourceRoots,
    places: Places,
    totals: Vec<Totals>,
    /// Per function, whether a call graph has cost on its first line.
    has_graph_at_first_line: Vec<bool>,
    /// Whether the call graph, and whether the samples, have running lines. If they have only each function's
    /// first line, then cost on that line does not mean that it ran.
    graph_has_lines: bool,
    samples_have_lines: bool,
}

impl<'a> Lister<'a> {
    pub(crate) fn new(profile: &'a Profile, roots: &[PathBuf], metric: MetricId) -> Result<Self, Error> {
        let places = Places::new(profile, true);
        let mut has_graph_at_first_line = vec![false; profile.functions.len()];
        for (_, frame) in &profile.graph.own.keys {
            let frame = profile.frames[frame.index()];
            has_graph_at_first_line[frame.function.index()] |=
                frame.line > 0 && frame.line == profile.functions[frame.function.index()].line;
        }
        let is_running = |frame: FrameId| {
            let frame = profile.frames[frame.index()];
            frame.line > 0 && frame.line != profile.functions[frame.function.index()].line
        };
        Ok(Self {
            graph_has_lines: profile.graph.own.keys.iter().any(|&(_, frame)| is_running(frame)),
            samples_have_lines: profile.stacks.iter().skip(1).any(|stack| is_running(stack.frame)),
            profile,
            roots: SourceRoots::new(roots)?,
            totals: place_totals(profile, &places, metric),
            places,
            has_graph_at_first_line,
        })
    }

    /// Without their text.
    pub(crate) fn lines_with_cost(&self, id: FunctionId) -> Vec<ListingLine> {
        let with_cost = self
            .places
            .within(id)
            .filter(|&place| (self.totals[place].own, self.totals[place].inclusive) != (0, 0));
        let line = |place: usize| {
            let Costs { own, inclusive, .. } = self.totals[place].costs();
            ListingLine { number: self.places.list[place].1, text: None, own, inclusive }
        };
        with_cost.map(line).collect()
    }

    pub(crate) fn listing(&self, id: FunctionId, costs: Costs) -> Listing<'a> {
        let function = self.profile.function(id);
        let lines = self.lines_with_cost(id);
        let is_in_graph = self.has_graph_at_first_line[id.index()];
        let first_line_ran = if is_in_graph { self.graph_has_lines } else { self.samples_have_lines };
        let ran =
            |line: &ListingLine| line.number != 0 && (line.number != function.first_line || first_line_ran);
        let has_lines = lines.iter().any(ran);
        let (source, lines) = match has_lines.then(|| self.find_source(&function, &lines)) {
            None => (SourceState::NoLines, Vec::new()),
            Some(None) => (SourceState::Missing, lines),
            Some(Some((source, text))) => (source, with_text(&function, lines, &text)),
        };
        let has_cost_without_lines = has_lines && is_in_graph && !self.graph_has_lines;
        Listing { function, costs, source, lines, has_cost_without_lines }
    }

    /// The first candidate that fits, or else the first of all.
    fn find_source(&self, function: &FunctionInfo, lines: &[ListingLine]) -> Option<(SourceState, String)> {
        let mut first = None;
        let by_class =
            function.path.is_empty().then(|| languages::java::source_file(function.name)).flatten();
        for (path, text) in self.roots.candidates(by_class.as_deref().unwrap_or(function.path)) {
            let path = path.strip_prefix(".").map_or(path.clone(), PathBuf::from);
            match misfit(function, lines, &text.lines().collect::<Vec<_>>()) {
                None => return Some((SourceState::Found(path), text)),
                Some(reason) => first = first.or(Some((SourceState::Misfit { path, reason }, text))),
            }
        }
        first
    }
}

/// The word that a function's definition must hold: `pay` for `Cart.pay` or `shop::Cart::pay<T>`.
/// Modules, lambdas and closures have none.
fn defined_name(function: &str) -> Option<String> {
    let function = Some(languages::short(function)).filter(|name| Numbered::of(name, "").is_none())?;
    let word = function.split(['(', '[']).next()?.rsplit(['.', ':', '#', ' ']).next()?;
    let is_word =
        word.starts_with(|c: char| c.is_alphabetic() || c == '_') && word.chars().all(is_word_character);
    is_word.then(|| word.into())
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn has_word(line: &str, word: &str) -> bool {
    line.split(|c| !is_word_character(c)).any(|found| found == word)
}

/// The number of the line that a function starts on. Where that is not recorded, it is the last line, at or
/// above the first with cost, that has its name after a keyword such as `def`, or else that has its name at all.
fn definition(function: &FunctionInfo, first_with_cost: u32, text: &[&str]) -> Option<u32> {
    if function.first_line > 0 {
        return Some(function.first_line);
    }
    let name = defined_name(function.name)?;
    let names_it = |line: &&str| has_word(line, &name);
    let defines_it = |line: &&str| names_it(line) && KEYWORDS.iter().any(|keyword| has_word(line, keyword));
    let above = &text[..text.len().min(first_with_cost as usize)];
    let index = above.iter().rposition(defines_it).or_else(|| above.iter().rposition(names_it))?;
    Some(index as u32 + 1)
}

/// Why a file cannot be the one that was profiled.
fn misfit(function: &FunctionInfo, lines: &[ListingLine], text: &[&str]) -> Option<String> {
    let numbers = || lines.iter().map(|line| line.number).filter(|&number| number > 0);
    if let Some(beyond) = numbers().find(|&number| number as usize > text.len()) {
        return Some(format!("line {beyond} has cost, but the file has {} lines", text.len()));
    }
    let is_blank = |line: &str| line.is_empty() || line.starts_with("# ") || line.starts_with("//");
    // Python puts the start of a module on line 1, whatever stands there.
    if let Some(blank) = numbers().find(|&number| number > 1 && is_blank(text[number as usize - 1].trim())) {
        return Some(format!("line {blank} has cost, but holds no code"));
    }
    let name = defined_name(function.name)?;
    let Some(start) = definition(function, numbers().next()?, text) else {
        return Some(format!("`{name}` is not defined above its lines"));
    };
    let mut head = text.iter().skip(start as usize - 1).take(HEAD_LINES);
    (!head.any(|line| has_word(line, &name))).then(|| format!("`{name}` is not defined at line {start}"))
}

/// The lines with cost, and those around and between them, with their text.
fn with_text(function: &FunctionInfo, mut lines: Vec<ListingLine>, text: &str) -> Vec<ListingLine> {
    let text: Vec<&str> = text.lines().collect();
    let costly: Vec<u32> = lines.iter().map(|line| line.number).filter(|&number| number > 0).collect();
    let (first, last) = (costly[0], costly[costly.len() - 1]);
    let start = definition(function, first, &text).unwrap_or(first.saturating_sub(MARGIN)).clamp(1, first);
    let following = text.iter().skip(last as usize).take(MARGIN as usize);
    let end = last + following.take_while(|line| !line.trim().is_empty()).count() as u32;

    let free = (start..=end.min(text.len() as u32)).filter(|number| costly.binary_search(number).is_err());
    let nothing = Figure::Recorded(0);
    lines.extend(free.map(|number| ListingLine { number, text: None, own: nothing, inclusive: nothing }));
    lines.sort_by_key(|line| line.number);
    for line in lines.iter_mut().filter(|line| line.number > 0) {
        line.text = text.get(line.number as usize - 1).map(|&text| text.into());
    }
    lines
}
