//! Tables of numbers. The processed format stores them by column, and Gecko by row.

use std::collections::BTreeMap;

use crate::formats::reading::json::Walker;
use crate::formats::reading::{Fault, Sink};
use crate::ir::Map;

/// A cell that is not a number is NaN.
#[derive(Default)]
pub(super) struct Table {
    columns: Map<String, Vec<f64>>,
    pub weight_type: Option<String>,
}

impl Table {
    pub(super) fn read(walker: &mut Walker, sink: &mut Sink) -> Result<Self, Fault> {
        let mut table = Self::default();
        let mut schema: BTreeMap<String, usize> = BTreeMap::new();
        // Gecko's rows one after the other, and where each lies. A row can stop early.
        let mut cells = Vec::new();
        let mut rows = Vec::new();
        walker.object(|walker, key| match (key, walker.peek()?) {
            ("weightType", _) => walker.string().map(|text| table.weight_type = Some(text)),
            ("schema", _) => walker.value().map(|positions| schema = positions),
            ("data", _) => walker.array(|walker| {
                let start = cells.len();
                read_cells(walker, &mut cells, sink)?;
                rows.push(start..cells.len());
                sink.hold(16)
            }),
            (_, b'[') => read_cells(walker, table.columns.entry(key.into()).or_default(), sink),
            _ => walker.skip(),
        })?;
        for (name, position) in schema {
            sink.hold(8 * rows.len())?;
            let column = rows.iter().map(|row| cells[row.clone()].get(position).copied().unwrap_or(f64::NAN));
            table.columns.insert(name, column.collect());
        }
        sink.held -= 8 * cells.len() + 16 * rows.len();
        Ok(table)
    }

    pub(super) fn column<'a>(&'a self, name: &'a str) -> Column<'a> {
        Column { name, cells: self.columns.get(name).map(Vec::as_slice) }
    }

    /// An index in a column that counts only in the rows with this flag, or in all if the table has no flags.
    pub(super) fn flagged(&self, name: &str, row: usize, flag: usize) -> Result<Option<usize>, Fault> {
        let is_set = self.column("flags").index(row)?.is_none_or(|flags| flags & flag != 0);
        if is_set { self.column(name).index(row) } else { Ok(None) }
    }
}

fn read_cells(walker: &mut Walker, cells: &mut Vec<f64>, sink: &mut Sink) -> Result<(), Fault> {
    walker.array(|walker| {
        cells.push(match walker.peek()? {
            b'-' | b'0'..=b'9' => walker.number()?.as_f64(),
            _ => walker.skip().map(|()| f64::NAN)?,
        });
        sink.hold(8)
    })
}

/// A column that the table may lack.
#[derive(Clone, Copy)]
pub(super) struct Column<'a> {
    name: &'a str,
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
}
