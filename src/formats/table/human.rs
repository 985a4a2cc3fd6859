//! The table for people: the top rows, with percentages and readable units, as text or Markdown.

use std::borrow::Cow;
use std::io::{self, Write};

use super::hot_paths::{self, hot_paths};
use super::listing::Listings;
use super::roll_up::RollUp;
use super::rows::{Hidden, Neighbours, Row, Table, limit};
use crate::analysis::{Costs, Places, percent};
use crate::error::Error;
use crate::formats::marks::ESTIMATED;
use crate::formats::writing::grid::{Grid, markdown};
use crate::formats::writing::listing::{Listing, ListingLine, SourceState};
use crate::formats::writing::{Homes, WriteOptions, Writer, names};
use crate::ir::{Figure, FunctionId, Map, Profile, Unit};
use crate::transform::RollUpRow;

const DEFAULT_ROWS: usize = 25;
/// Markdown has the hottest path of so many rows.
const HOT_PATHS: usize = 5;
const SHOW_ALL: &str = "the option `top` 0 shows all";

/// By place.
type Labels<'a> = Map<usize, Cow<'a, str>>;

pub(super) struct ForPeople {
    pub is_markdown: bool,
}

impl Writer for ForPeople {
    fn write(
        &self,
        profile: &Profile,
        options: &WriteOptions,
        out: &mut dyn Write,
    ) -> Result<Vec<String>, Error> {
        let Self { is_markdown } = *self;
        let metric = profile.default_metric();
        let mut page = Page {
            profile,
            unit: profile.metrics[metric].unit,
            total: profile.total(metric),
            options,
            is_markdown,
            homes: if is_markdown { Homes::hidden(profile) } else { Homes::default() },
            out,
        };
        match &options.list {
            Some(pattern) => page.listings(Listings::new(profile, pattern, options)?),
            None if !options.by.is_empty() => page.roll_up(RollUp::new(profile, options)?),
            None => page.table(Table::new(profile, options, limit(options.top, DEFAULT_ROWS))?),
        }
    }
}

fn counted(count: usize, thing: &str) -> String {
    format!("{} {thing}{}", Unit::Count.format(count as i64), if count == 1 { "" } else { "s" })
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

struct Page<'a> {
    profile: &'a Profile,
    unit: Unit,
    total: i64,
    options: &'a WriteOptions,
    is_markdown: bool,
    homes: Homes,
    out: &'a mut dyn Write,
}

impl Page<'_> {
    /// The heading of a part, and the line with the total. `rows` follows the total.
    fn start(&mut self, rows: &str, has_estimates: bool) -> io::Result<()> {
        if self.options.continues {
            writeln!(self.out)?;
        }
        if !self.options.part.is_empty() {
            let values: Vec<&str> = self.options.part.iter().map(|(_, value)| &**value).collect();
            self.heading(&values.join(" - "))?;
        }
        let metric = self.profile.metric_name(self.profile.default_metric());
        let mut title = format!("{metric}: {}{rows}", self.unit.format(self.total));
        if self.profile.groups.iter().any(|group| group.estimated.inclusive) {
            title += &format!("; {ESTIMATED}");
        }
        if has_estimates {
            title += "; ≈ marks an estimate";
        }
        if let Some(clocks) = self.profile.mixed_clocks() {
            title += &format!("; {clocks}");
        }
        self.line(&title)
    }

    /// ` in 12 functions`, and how many of them `--rows` leaves.
    fn extent(&self, all: usize, shown: usize, thing: &str) -> String {
        let all = format!(" in {}", counted(all, thing));
        if self.options.rows.is_empty() {
            all
        } else {
            self.options.worded(&format!("{all}, of which the option `rows` matches {shown}"))
        }
    }

    fn table(&mut self, table: Table) -> Result<Vec<String>, Error> {
        let neighbours = table.neighbours.iter().flatten().flat_map(|list| &list.rows);
        let places = table.rows.iter().chain(neighbours).map(|row| row.place);
        let mut labels = names::labels_of_some(self.profile, &table.places, &self.homes, places);
        let is_placed = self.is_markdown && !table.places.by_line;
        let lines = if is_placed { hot_paths::lines(self.profile, table.metric) } else { Vec::new() };
        for (&place, label) in labels.iter_mut().filter(|_| is_placed) {
            *label = self.with_line(label, FunctionId(place as u32), lines[place]).into();
        }
        let thing = if table.places.by_line { "line" } else { "function" };
        match &table.neighbours {
            Some(lists) => {
                self.start(&format!(" in {}", counted(table.all_rows, thing)), table.has_estimates())?;
                self.neighbours(lists, &table.rows, &labels)?;
            }
            None => {
                self.start(&self.extent(table.all_rows, table.rows.len(), thing), table.has_estimates())?;
                if !table.rows.is_empty() {
                    writeln!(self.out)?;
                    self.rows(&table.rows, table.hidden, &labels, thing, true)?;
                }
                if is_placed && self.options.part.is_empty() {
                    self.hot_paths(&table, &lines)?;
                }
            }
        }
        Ok(table.warnings)
    }

    /// `load (app.py)` and `load` both become `load (app.py:7)`.
    fn with_line(&self, label: &str, function: FunctionId, line: u32) -> String {
        let file = self.homes.file(self.profile.short_file(function));
        let file = names::printable(file);
        if line == 0 || file.is_empty() || label.contains(&format!("({file}:")) {
            return label.into();
        }
        format!("{} ({file}:{line})", label.strip_suffix(&format!(" ({file})")).unwrap_or(label))
    }

    fn hot_paths(&mut self, table: &Table, lines: &[u32]) -> io::Result<()> {
        let first_rows = table.rows.iter().take(limit(self.options.top, DEFAULT_ROWS).min(HOT_PATHS));
        let functions: Vec<FunctionId> = first_rows.map(|row| FunctionId(row.place as u32)).collect();
        let paths = hot_paths(self.profile, table.metric, &functions);
        if !paths.is_empty() {
            writeln!(
                self.out,
                "\nThe hottest path to each of the first functions, with its self cost there:\n"
            )?;
        }
        for path in paths {
            let frame = |function: &Option<FunctionId>| match *function {
                Some(id) => self.with_line(self.profile.name(id), id, lines[id.index()]),
                None => "…".into(),
            };
            let frames: Vec<String> = path.functions.iter().map(frame).collect();
            let share = cell(path.cost.map(|cost| percent(cost, self.total)));
            write!(self.out, "- ")?;
            self.line(&format!("{} ({share}): {}", self.amount(path.cost), frames.join(" → ")))?;
        }
        Ok(())
    }

    fn roll_up(&mut self, roll_up: RollUp) -> Result<Vec<String>, Error> {
        let RollUp { keys, rows, all_rows, .. } = &roll_up;
        self.start(&self.extent(*all_rows, rows.len(), "row"), roll_up.has_estimates())?;
        if rows.is_empty() {
            return Ok(roll_up.warnings);
        }
        let (shown, rest) = rows.split_at(rows.len().min(limit(self.options.top, DEFAULT_ROWS)));
        let mut hidden = Hidden::default();
        for row in rest {
            hidden.add_own(row.own);
        }
        let cells = |row: &RollUpRow| {
            let mut cells = self.cost_cells(row.own, row.inclusive);
            let values: Vec<_> =
                row.values.iter().map(|value| self.homes.text(self.homes.file(value))).collect();
            cells.push(names::printable(&values.join(" - ")).into());
            cells
        };
        let keys = self.safe(&keys.join(" - "));
        let grid = Grid {
            header: vec!["self", "self%", "inclusive", "incl%", &keys],
            rows: shown.iter().map(cells).collect(),
        };
        writeln!(self.out)?;
        self.grid(&grid)?;
        self.not_shown(hidden, "row")?;
        Ok(roll_up.warnings)
    }

    fn listings(&mut self, listings: Listings) -> Result<Vec<String>, Error> {
        self.start("", listings.has_estimates())?;
        let labels = names::labels(self.profile, &Places::new(self.profile, false), &self.homes);
        let most = limit(self.options.top, DEFAULT_ROWS);
        for listing in listings.functions.iter().take(most) {
            writeln!(self.out)?;
            self.line(&self.totals(&labels[listing.function.id.index()], &listing.costs))?;
            for remark in listing.remarks() {
                if self.is_markdown {
                    writeln!(self.out)?;
                }
                self.line(&format!("({})", self.options.worded(&remark)))?;
            }
            if !listing.lines.is_empty() {
                self.source(listing)?;
            }
        }
        self.more_matches(listings.functions.len(), most)?;
        Ok(listings.warnings)
    }

    /// In Markdown this is a block of code, which keeps the indentation.
    fn source(&mut self, listing: &Listing) -> io::Result<()> {
        let cost = |figure: Figure| if figure.value() == Some(0) { ".".into() } else { self.amount(figure) };
        let cells = |line: &ListingLine| {
            let text =
                line.text.as_deref().unwrap_or(if line.number == 0 { "(no line was recorded)" } else { "" });
            let text = names::printable(self.homes.text(text).trim_end().replace('\t', "    ").as_str())
                .into_owned();
            vec![cost(line.own), cost(line.inclusive), line.number.to_string(), text]
        };
        let file = match &listing.source {
            SourceState::Found(path) | SourceState::Misfit { path, .. } => {
                names::printable(&self.homes.text(&path.to_string_lossy())).into_owned()
            }
            _ => String::new(),
        };
        let grid = Grid {
            header: vec!["self", "inclusive", "line", &file],
            rows: listing.lines.iter().map(cells).collect(),
        };
        // Every line of the block starts with figures, so no text of the source can end it.
        if self.is_markdown {
            writeln!(self.out, "\n```text")?;
        }
        grid.write_text(None, self.out)?;
        if self.is_markdown {
            writeln!(self.out, "```")?;
        }
        Ok(())
    }

    /// `load (app.py): self 5.00 ms, inclusive 60.00 ms, 2 calls`.
    fn totals(&self, subject: &str, costs: &Costs) -> String {
        let mut text =
            format!("{subject}: self {}, inclusive {}", self.amount(costs.own), self.amount(costs.inclusive));
        if costs.calls != Figure::Unknown {
            text += &format!(", {} calls", calls(costs));
        }
        text
    }

    fn more_matches(&mut self, count: usize, most: usize) -> io::Result<()> {
        if count <= most {
            return Ok(());
        }
        writeln!(self.out)?;
        self.line(&format!("{} more match; {}", count - most, self.options.worded(SHOW_ALL)))
    }

    fn safe(&self, text: &str) -> String {
        let text = self.homes.text(text);
        let text = names::printable(&text);
        if self.is_markdown { markdown(&text) } else { text.into() }
    }

    fn line(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.out, "{}", self.safe(text))
    }

    fn heading(&mut self, text: &str) -> io::Result<()> {
        if !self.is_markdown {
            return self.line(text);
        }
        write!(self.out, "## ")?;
        self.line(text)?;
        writeln!(self.out)
    }

    fn amount(&self, figure: Figure) -> String {
        cell(figure.map(|value| self.unit.format(value)))
    }

    fn per_call(&self, figure: Figure<f64>) -> String {
        cell(figure.map(|mean| match self.unit {
            Unit::Count | Unit::Other if mean.abs() < 100.0 => format!("{mean:.2}"),
            unit => unit.format(mean.round() as i64),
        }))
    }

    fn neighbours(&mut self, lists: &[Neighbours], functions: &[Row], labels: &Labels) -> io::Result<()> {
        let most = limit(self.options.top, DEFAULT_ROWS);
        for list in lists.iter().take(most) {
            let Row { place, costs, .. } = &functions[list.of];
            let relation = list.relation.name();
            writeln!(self.out)?;
            self.line(&self.totals(&format!("{relation}s of {}", labels[place]), costs))?;
            if list.rows.is_empty() {
                self.line("(none)")?;
                continue;
            }
            if self.is_markdown {
                writeln!(self.out)?;
            }
            self.rows(&list.rows, Hidden::default(), labels, relation, false)?;
        }
        self.more_matches(lists.len(), most)
    }

    /// Each figure, and its share of the total.
    fn cost_cells(&self, own: Figure, inclusive: Figure) -> Vec<String> {
        let share = |figure: Figure| cell(figure.map(|value| percent(value, self.total)));
        vec![self.amount(own), share(own), self.amount(inclusive), share(inclusive)]
    }

    fn rows(
        &mut self,
        rows: &[Row],
        mut hidden: Hidden,
        labels: &Labels,
        thing: &str,
        with_per_call: bool,
    ) -> io::Result<()> {
        let (shown, rest) = rows.split_at(rows.len().min(limit(self.options.top, DEFAULT_ROWS)));
        for row in rest {
            hidden.add(row);
        }
        let cells = |Row { place, costs, .. }: &Row| {
            let mut cells = self.cost_cells(costs.own, costs.inclusive);
            cells.extend([
                calls(costs),
                self.per_call(costs.own_per_call),
                self.per_call(costs.inclusive_per_call),
            ]);
            cells.push(labels[place].to_string());
            cells
        };
        let header = vec!["self", "self%", "inclusive", "incl%", "calls", "self/call", "incl/call", thing];
        let mut grid = Grid { header, rows: shown.iter().map(cells).collect() };
        let has_calls = hidden.has_calls || shown.iter().any(|row| row.costs.calls != Figure::Unknown);
        for column in ["self/call", "incl/call", "calls"] {
            let is_cramped =
                !self.is_markdown && self.options.width.is_some_and(|width| grid.least_width() > width);
            if !has_calls || is_cramped || !with_per_call && column != "calls" {
                grid.remove_column(column);
            }
        }
        self.grid(&grid)?;
        self.not_shown(hidden, thing)
    }

    fn grid(&mut self, grid: &Grid) -> io::Result<()> {
        if self.is_markdown {
            grid.write_markdown(self.out)
        } else {
            grid.write_text(self.options.width, self.out)
        }
    }

    /// Says how much self cost is in the rows beyond `--top`.
    fn not_shown(&mut self, hidden: Hidden, thing: &str) -> io::Result<()> {
        if hidden.count == 0 {
            return Ok(());
        }
        let mut rest = format!("{} not shown", counted(hidden.count, thing));
        if let Some(own) = hidden.own().value() {
            let mark = if hidden.own().is_estimated() { "≈" } else { "" };
            rest += &format!(": {mark}{} self ({})", self.unit.format(own), percent(own, self.total));
        }
        writeln!(self.out)?;
        self.line(&format!("{rest}; {}", self.options.worded(SHOW_ALL)))
    }
}
