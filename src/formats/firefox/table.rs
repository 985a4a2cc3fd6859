//! Tables of numbers. The processed format stores them by column, and Gecko by row.

use std::collections::BTreeMap;

use crate::formats::reading::json::Walker;
use crate::formats::reading::{Fault, Sink};
use crate::ir::Map;

/// The columns that are read, of any table.
const COLUMNS: [&str; 21] = [
    "stack",
    "weight",
    "threadCPUDelta",
    "prefix",
    "prefixOffset",
    "frame",
    "func",
    "line",
    "address",
    "inlineDepth",
    "lib",
    "flags",
    "location",
    "time",
    "timeDeltas",
    "name",
    "lineNumber",
    "fileName",
    "resource",
    "source",
    "filename",
];

/// Counts the memory that a document's tables take.
pub(super) struct Meter<'a, 'b> {
    pub sink: &'a Sink<'b>,
    pub bytes: usize,
}

impl Meter<'_, '_> {
    #[inline]
    pub(super) fn add(&mut self, bytes: usize) -> Result<(), Fault> {
        self.bytes += bytes;
        self.sink.check_memory(self.bytes)
    }
}

/// A cell that is not a number is NaN.
#[derive(Default)]
pub(super) struct Table {
    columns: Map<String, Vec<f64>>,
    pub weight_type: Option<String>,
}

/// Gecko's rows, one after the other. A row can stop early.
#[derive(Default)]
struct Rows {
    cells: Vec<f64>,
    ends: Vec<usize>,
}

impl Table {
    pub(super) fn read(walker: &mut Walker, meter: &mut Meter) -> Result<Self, Fault> {
        let mut table = Self::default();
        let mut schema: BTreeMap<String, usize> = BTreeMap::new();
        let mut rows = Rows::default();
        walker.object(|walker, key| {
            match key {
                "weightType" => table.weight_type = Some(walker.string()?),
                "schema" => schema = walker.value()?,
                "data" => walker.array(|walker| {
                    read_cells(walker, &mut rows.cells, meter)?;
                    rows.ends.push(rows.cells.len());
                    meter.add(8)
                })?,
                _ if COLUMNS.contains(&key) => {
                    read_cells(walker, table.columns.entry(key.into()).or_default(), meter)?
                }
                _ => walker.skip()?,
            }
            Ok(())
        })?;
        for (name, position) in schema.into_iter().filter(|(name, _)| COLUMNS.contains(&name.as_str())) {
            meter.add(8 * rows.ends.len())?;
            table.columns.insert(name, rows.column(position));
        }
        meter.bytes -= 8 * (rows.cells.len() + rows.ends.len());
        Ok(table)
    }

    pub(super) fn footprint(&self) -> usize {
        self.columns.values().map(|cells| 8 * cells.len()).sum()
    }

    pub(super) fn column(&self, name: &'static str) -> Column<'_> {
        Column { name, cells: self.columns.get(name).map(Vec::as_slice) }
    }
}

fn read_cells(walker: &mut Walker, cells: &mut Vec<f64>, meter: &mut Meter) -> Result<(), Fault> {
    walker.array(|walker| {
        cells.push(match walker.peek()? {
            b'-' | b'0'..=b'9' => walker.number()?.as_f64(),
            _ => walker.skip().map(|()| f64::NAN)?,
        });
        meter.add(8)
    })
}

impl Rows {
    fn column(&self, position: usize) -> Vec<f64> {
        let mut start = 0;
        let mut column = Vec::with_capacity(self.ends.len());
        for &end in &self.ends {
            column.push(self.cells[start..end].get(position).copied().unwrap_or(f64::NAN));
            start = end;
        }
        column
    }
}

/// A column that the table may lack.
#[derive(Clone, Copy)]
pub(super) struct Column<'a> {
    name: &'static str,
    cells: Option<&'a [f64]>,
}

impl Column<'_> {
    pub(super) fn exists(self) -> bool {
        self.cells.is_some()
    }

    pub(super) fn len(self) -> usize {
        self.cells.map_or(0, <[f64]>::len)
    }

    /// `None` for `null`, and in a column that does not exist.
    pub(super) fn number(self, row: usize) -> Result<Option<f64>, Fault> {
        let Some(cells) = self.cells else { return Ok(None) };
        match cells.get(row) {
            Some(cell) => Ok((!cell.is_nan()).then_some(*cell)),
            None => Err(Fault::whole(format!("the column `{}` has no row {row}", self.name))),
        }
    }

    /// The same, where -1 means none as well.
    pub(super) fn index(self, row: usize) -> Result<Option<usize>, Fault> {
        Ok(self.number(row)?.filter(|&number| number >= 0.0).map(|number| number as usize))
    }

    pub(super) fn required(self, row: usize) -> Result<usize, Fault> {
        self.index(row)?
            .ok_or_else(|| Fault::whole(format!("the column `{}` has no value in row {row}", self.name)))
    }

    /// A line number, or 0.
    pub(super) fn line(self, row: usize) -> Result<u32, Fault> {
        Ok(self.index(row)?.and_then(|line| line.try_into().ok()).unwrap_or(0))
    }
}
