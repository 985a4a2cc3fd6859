//! What the rows of a table of frames stand for, with the addresses among them named by the symbolizer.

use serde_json::Value;

use crate::formats::reading::native::Region;
use crate::formats::reading::places::{Origin, Place, frames_at};
use crate::formats::reading::{Fault, Sink};
use crate::ir::FrameId;

/// A row of a table of frames.
#[derive(Clone, Copy)]
pub(super) enum Row {
    Named(FrameId),
    /// Code in a library, whose region is the library's place in `libs`.
    Address(Place),
    /// The same, where a caller's address is that of the instruction after its call.
    RawAddress(Place),
}

/// The frames that a row gives, outermost first.
pub(super) struct Chains {
    pub as_leaf: Vec<FrameId>,
    pub as_caller: Vec<FrameId>,
}

pub(super) fn string(strings: &[String], index: usize) -> Result<&str, Fault> {
    strings.get(index).map(String::as_str).ok_or_else(|| Fault::whole(format!("there is no string {index}")))
}

pub(super) struct Library {
    pub region: Region,
    /// In Gecko: the addresses that it was mapped at, and how far above its base they start.
    pub start: u64,
    pub end: u64,
    pub offset: u64,
}

impl Library {
    pub(super) fn of(members: &Value) -> Self {
        let text = |key: &str| members[key].as_str().filter(|text| !text.is_empty());
        let address =
            |key: &str| members[key].as_u64().unwrap_or(members[key].as_f64().unwrap_or(0.0) as u64);
        let build_id = match (text("breakpadId").and_then(guid_and_age), text("codeId")) {
            // Only a PDB has an age. It does not know the code id of its binary.
            (Some((guid, age @ 1..)), _) => format!("{guid}{age:08x}"),
            (Some((guid, 0)), None) if guid.contains(|digit| digit != '0') => guid,
            (_, code_id) => code_id.unwrap_or_default().to_ascii_lowercase(),
        };
        let path = text("path").or(text("name")).unwrap_or_default().into();
        let region = Region { path, build_id, ..Region::default() };
        Self { region, start: address("start"), end: address("end"), offset: address("offset") }
    }
}

/// A Breakpad id is a GUID, whose first three fields are reversed, and an age. In ELF, the GUID is the start of the build id.
fn guid_and_age(breakpad_id: &str) -> Option<(String, u32)> {
    let (guid, age) = breakpad_id.split_at_checked(32).filter(|_| breakpad_id.is_ascii())?;
    let order = [3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15];
    let digits: String = order.iter().map(|byte| &guid[2 * byte..][..2]).collect();
    Some((digits.to_ascii_lowercase(), u32::from_str_radix(age, 16).ok()?))
}

/// Each row's frames.
pub(super) fn resolve(rows: &[Row], regions: &[Region], sink: &mut Sink) -> Vec<Chains> {
    let places_of = |row: &Row| match *row {
        Row::Named(_) => Vec::new(),
        Row::Address(place) => vec![place],
        Row::RawAddress(place) => vec![place, Place { offset: place.offset.saturating_sub(1), ..place }],
    };
    let places: Vec<Place> = rows.iter().flat_map(places_of).collect();
    let mut found = frames_at(&places, Origin::FirstSegment, regions, sink).into_iter();
    let mut next = || found.next().unwrap_or_default();
    let is_unnamed =
        |chain: &[FrameId]| chain.iter().all(|&frame| sink.builder.name_of(frame).contains("+0x"));
    let mut chains = Vec::new();
    for &row in rows {
        let as_leaf = if let Row::Named(frame) = row { vec![frame] } else { next() };
        let at_call = matches!(row, Row::RawAddress(_)).then(&mut next);
        // An address without a name is shown as it was recorded.
        let at_call = at_call.filter(|at_call| !is_unnamed(at_call) || !is_unnamed(&as_leaf));
        chains.push(Chains { as_caller: at_call.unwrap_or_else(|| as_leaf.clone()), as_leaf });
    }
    chains
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_breakpad_id_gives_the_start_of_the_build_id() {
        // samply wrote both for one binary, whose build id goes on with 465e3c5c.
        let start = guid_and_age("3DC208C69670234CB377DF78057FAD470");
        assert_eq!(start.unwrap(), ("c608c23d70964c23b377df78057fad47".into(), 0));
    }
}
