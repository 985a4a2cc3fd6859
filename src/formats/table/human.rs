//! The table for people: the top rows, with percentages and readable units, as text or Markdown.

use std::borrow::Cow;
use std::io::{self, Write};

use itertools::{Itertools, chain};

use super::hot_paths::{self, hot_path};
use super::page::{Page, SHOW_ALL, counted};
use super::rows::{Row, Table, limit, listings, rolled_up};
use crate::analysis::{Costs, Places, Tree, percent};
use crate::estimate::as_stacks;
use crate::formats::marks::ESTIMATED;
use crate::formats::writing::grid::Grid;
use crate::formats::writing::listing::{Listing, ListingLine, SourceState};
use crate::formats::writing::{Homes, WriteOptions, Written, names};
use crate::ir::{Certainty, Figure, FunctionId, Map, Profile, Unit};
use crate::transform::{RollUpRow, packages_of};

const DEFAULT_ROWS: usize = 25;
/// Markdown has the hottest path of so many rows.
const HOT_PATHS: usize = 5;

/// By place.
type Labels<'a> = Map<usize, Cow<'a, str>>;

pub(super) fn write<const IS_MARKDOWN: bool>(
    profile: &Profile,
    options: &WriteOptions,
    out: &mut dyn Write,
) -> Written {
    let metric = profile.default_metric();
    let most = limit(options.top, DEFAULT_ROWS);
    let page = Page::new(IS_MARKDOWN, || Homes::hidden(profile), options, out);
    let mut tables =
        Tables { page, profile, unit: profile.metrics[metric].unit, total: profile.total(metric), most };
    let mut warnings = Vec::new();
    if let Some(pattern) = &options.list {
        tables.listings(&listings(profile, pattern, options, &mut warnings)?)?;
    } else if !options.by.is_empty() {
        let (rows, all_rows) = rolled_up(profile, options, &mut warnings)?;
        tables.roll_up(&rows, all_rows)?;
    } else {
        tables.functions(&Table::new(profile, options, most, &mut warnings)?)?;
    }
    Ok(warnings)
}

/// `1.25 ms`, `≈1.25 ms` or `-`.
fn cell(figure: Figure<String>) -> String {
    match figure {
        Figure::Recorded(text) => text,
        Figure::Estimated(text) => format!("≈{text}"),
        Figure::Unknown => "-".into(),
    }
}

/// `112/4` where some calls were recursive, as in pstats.
fn calls(costs: &Costs) -> String {
    cell(costs.calls.map(|total| match costs.primitive_calls.value() {
        Some(primitive) if primitive != total => format!("{total}/{primitive}"),
        _ => total.to_string(),
    }))
}

struct Tables<'a> {
    page: Page<'a>,
    profile: &'a Profile,
    unit: Unit,
    total: i64,
    /// How many rows are shown.
    most: usize,
}

impl Tables<'_> {
    /// The heading of a part, and the line with the total, which `extent` follows.
    fn start(&mut self, extent: &str, mut figures: impl Iterator<Item = Figure>) -> io::Result<()> {
        let Self { page, profile, .. } = self;
        if page.options.continues {
            writeln!(page.out)?;
        }
        if !page.options.part.is_empty() {
            let heading = page.safe(&page.options.part.iter().map(|(_, value)| value).join(" - "));
            let heading = if page.is_markdown { format!("## {heading}\n") } else { heading };
            writeln!(page.out, "{heading}")?;
        }
        let metric = profile.metric_name(profile.default_metric());
        let mut title = vec![format!("{metric}: {}{extent}", self.unit.format(self.total))];
        title.extend(profile.groups.iter().any(|group| group.estimated.inclusive).then(|| ESTIMATED.into()));
        title.extend(figures.any(|figure| figure.is_estimated()).then(|| "≈ marks an estimate".into()));
        title.extend(profile.mixed_clocks());
        page.line(&title.join("; "))
    }

    /// ` in 12 functions`, and how many of them `--rows` leaves.
    fn extent(&self, all: usize, shown: usize, thing: &str) -> String {
        let all = format!(" in {}", counted(all, thing));
        match self.page.options.rows.is_empty() {
            true => all,
            false => self.page.options.worded(&format!("{all}, of which the option `rows` matches {shown}")),
        }
    }

    fn functions(&mut self, table: &Table) -> io::Result<()> {
        let lists = || table.neighbours.iter().flatten();
        let neighbours = || lists().flat_map(|list| &list.rows);
        let shown = chain!(table.rows.iter().take(self.most), lists().map(|list| &list.of), neighbours());
        let places = shown.map(|row| row.place);
        let mut labels = names::labels_of_some(self.profile, &table.places, &self.page.homes, places);
        let is_placed = self.page.is_markdown && !table.places.by_line;
        let lines = if is_placed { hot_paths::lines(self.profile) } else { Vec::new() };
        for (&place, label) in labels.iter_mut().filter(|_| is_placed) {
            *label = self.with_line(label, place, &lines).into();
        }
        let thing = if table.places.by_line { "line" } else { "function" };
        let figures = table.rows.iter().chain(neighbours()).flat_map(Row::figures);

        let Some(lists) = &table.neighbours else {
            self.start(&self.extent(table.all_rows, table.rows.len(), thing), figures)?;
            if !table.rows.is_empty() {
                writeln!(self.page.out)?;
                self.rows(&table.rows, &labels, thing, true)?;
            }
            let has_paths = is_placed && self.page.options.part.is_empty();
            return if has_paths { self.hot_paths(&table.rows, &lines) } else { Ok(()) };
        };
        self.start(&format!(" in {}", counted(table.all_rows, thing)), figures)?;
        for list in lists.iter().take(self.most) {
            self.totals(&format!("{}s of {}", list.relation, labels[&list.of.place]), &list.of.costs)?;
            if list.rows.is_empty() {
                self.page.line("(none)")?;
                continue;
            }
            if self.page.is_markdown {
                writeln!(self.page.out)?;
            }
            self.rows(&list.rows, &labels, list.relation, false)?;
        }
        self.more_matches(lists.len())
    }

    fn rows(&mut self, rows: &[Row], labels: &Labels, thing: &str, with_per_call: bool) -> io::Result<()> {
        let cells = |Row { place, costs, .. }: &Row| {
            let mut cells = self.cost_cells(costs.own, costs.inclusive);
            cells.push(calls(costs));
            cells.extend([costs.own_per_call, costs.inclusive_per_call].map(|mean| self.per_call(mean)));
            cells.push(labels[place].to_string());
            cells
        };
        let header = vec!["self", "self%", "inclusive", "incl%", "calls", "self/call", "incl/call", thing];
        let mut grid = Grid { header, rows: rows.iter().take(self.most).map(cells).collect() };
        let has_calls = rows.iter().any(|row| row.costs.calls != Figure::Unknown);
        let of_calls = ["self/call", "incl/call", "calls"];
        for column in of_calls.into_iter().filter(|&column| !has_calls || !with_per_call && column != "calls")
        {
            grid.remove_column(column);
        }
        self.page.fit(&mut grid, &of_calls);
        self.page.grid(&grid)?;
        self.not_shown(rows.iter().skip(self.most).map(|row| row.costs.own).collect(), thing)
    }

    /// `load (app.py)` and `load` both become `load (app.py:7)`.
    fn with_line(&self, label: &str, function: usize, lines: &[u32]) -> String {
        let file =
            names::printable(self.page.homes.file(self.profile.short_file(FunctionId(function as u32))));
        if lines[function] == 0 || file.is_empty() || label.contains(&format!("({file}:")) {
            return label.into();
        }
        let name = label.strip_suffix(&format!(" ({file})")).unwrap_or(label);
        format!("{name} ({file}:{})", lines[function])
    }

    fn hot_paths(&mut self, rows: &[Row], lines: &[u32]) -> io::Result<()> {
        let stacks = as_stacks(self.profile);
        let tree = Tree::new(stacks, &Places::new(stacks, false), self.profile.default_metric());
        let packages = packages_of(self.profile);
        let first_rows = rows.iter().take(self.most.min(HOT_PATHS));
        let paths = first_rows.filter_map(|row| hot_path(&tree, &packages, row.place)).collect_vec();
        if !paths.is_empty() {
            self.page
                .paragraph("The hottest path to each of the first functions, with its self cost there:")?;
            writeln!(self.page.out)?;
        }
        for (cost, functions) in paths {
            let frame = |id: usize| self.with_line(self.profile.name(FunctionId(id as u32)), id, lines);
            let frames = functions.into_iter().map(|function| function.map_or("…".into(), frame)).join(" → ");
            let cost = Certainty::estimated_if(self.profile.is_estimated()).of(cost);
            self.page.line(&format!("- {} ({}): {frames}", self.amount(cost), self.share(cost)))?;
        }
        Ok(())
    }

    fn roll_up(&mut self, rows: &[RollUpRow], all_rows: usize) -> io::Result<()> {
        let figures = rows.iter().flat_map(|row| [row.own, row.inclusive]);
        self.start(&self.extent(all_rows, rows.len(), "row"), figures)?;
        if rows.is_empty() {
            return Ok(());
        }
        let cells = |row: &RollUpRow| {
            let mut cells = self.cost_cells(row.own, row.inclusive);
            let values = row.values.iter().map(|value| self.page.printable(self.page.homes.file(value)));
            cells.push(values.collect_vec().join(" - "));
            cells
        };
        let keys = self.page.safe(&self.page.options.by.iter().join(" - "));
        let header = vec!["self", "self%", "inclusive", "incl%", &keys];
        let grid = Grid { header, rows: rows.iter().take(self.most).map(cells).collect() };
        writeln!(self.page.out)?;
        self.page.grid(&grid)?;
        self.not_shown(rows.iter().skip(self.most).map(|row| row.own).collect(), "row")
    }

    fn listings(&mut self, listings: &[Listing]) -> io::Result<()> {
        let of_functions = listings.iter().map(|listing| [listing.costs.own, listing.costs.inclusive]);
        let of_lines =
            listings.iter().flat_map(|listing| &listing.lines).map(|line| [line.own, line.inclusive]);
        self.start("", of_functions.chain(of_lines).flatten())?;
        let labels = names::labels(self.profile, &Places::new(self.profile, false), &self.page.homes);
        for listing in listings.iter().take(self.most) {
            self.totals(&labels[listing.function.id.index()], &listing.costs)?;
            for remark in listing.remarks() {
                self.page.remark(&format!("({})", self.page.options.worded(&remark)))?;
            }
            if !listing.lines.is_empty() {
                self.source(listing)?;
            }
        }
        self.more_matches(listings.len())
    }

    /// In Markdown this is a block of code, which keeps the indentation.
    fn source(&mut self, listing: &Listing) -> io::Result<()> {
        let cost = |figure: Figure| if figure.value() == Some(0) { ".".into() } else { self.amount(figure) };
        let cells = |line: &ListingLine| {
            let without_text = if line.number == 0 { "(no line was recorded)" } else { "" };
            let text = line.text.as_deref().unwrap_or(without_text).trim_end().replace('\t', "    ");
            vec![cost(line.own), cost(line.inclusive), line.number.to_string(), self.page.printable(&text)]
        };
        let file = match &listing.source {
            SourceState::Found(path) | SourceState::Misfit { path, .. } => path.to_string_lossy(),
            _ => "".into(),
        };
        let file = self.page.printable(&file);
        let header = vec!["self", "inclusive", "line", &file];
        let grid = Grid { header, rows: listing.lines.iter().map(cells).collect() };
        // Every line of the block starts with figures, so no text of the source can end it.
        let [opening, closing] = if self.page.is_markdown { ["\n```text\n", "```\n"] } else { ["", ""] };
        write!(self.page.out, "{opening}")?;
        grid.write_text(None, self.page.out)?;
        write!(self.page.out, "{closing}")
    }

    /// `load (app.py): self 5.00 ms, inclusive 60.00 ms, 2 calls`.
    fn totals(&mut self, subject: &str, costs: &Costs) -> io::Result<()> {
        let [own, inclusive] = [costs.own, costs.inclusive].map(|cost| self.amount(cost));
        let calls = costs.calls.value().map_or(String::new(), |_| format!(", {} calls", calls(costs)));
        self.page.paragraph(&format!("{subject}: self {own}, inclusive {inclusive}{calls}"))
    }

    fn more_matches(&mut self, count: usize) -> io::Result<()> {
        match count.saturating_sub(self.most) {
            0 => Ok(()),
            more => {
                self.page.paragraph(&format!("{more} more match; {}", self.page.options.worded(SHOW_ALL)))
            }
        }
    }

    /// Says how much self cost is in the rows beyond `--top`.
    fn not_shown(&mut self, own_costs: Vec<Figure>, thing: &str) -> io::Result<()> {
        if own_costs.is_empty() {
            return Ok(());
        }
        let mut text = format!("{} not shown", counted(own_costs.len(), thing));
        if let Some(own) = own_costs.iter().map(|own| own.value()).sum() {
            let mark = if own_costs.iter().any(Figure::is_estimated) { "≈" } else { "" };
            text += &format!(": {mark}{} self ({})", self.unit.format(own), percent(own, self.total));
        }
        self.page.paragraph(&format!("{text}; {}", self.page.options.worded(SHOW_ALL)))
    }

    fn cost_cells(&self, own: Figure, inclusive: Figure) -> Vec<String> {
        vec![self.amount(own), self.share(own), self.amount(inclusive), self.share(inclusive)]
    }

    fn amount(&self, figure: Figure) -> String {
        cell(figure.map(|value| self.unit.format(value)))
    }

    fn share(&self, figure: Figure) -> String {
        cell(figure.map(|value| percent(value, self.total)))
    }

    fn per_call(&self, figure: Figure<f64>) -> String {
        cell(figure.map(|mean| match self.unit {
            Unit::Count | Unit::Other if mean.abs() < 100.0 => format!("{mean:.2}"),
            unit => unit.format(mean.round() as i64),
        }))
    }
}
