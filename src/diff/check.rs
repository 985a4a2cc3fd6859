//! What the sides must be like to be compared.

use super::measure::{BASE, NEW};
use super::side::SIDE_NAMES;
use super::table::{PlaceCost, Runs};
use crate::error::Error;
use crate::ir::{Metric, Profile, Side};

/// Each side must have the metric, and for a gate each of its inputs.
pub(super) fn metric(sides: &[Profile; 2], metric: &Metric, is_gate: bool) -> Result<(), Error> {
    for (side, name) in sides.iter().zip(SIDE_NAMES) {
        let lacking = side.about.recordings.iter().find(|recording| !recording.has(metric));
        if let Some(recording) = lacking
            && (is_gate || !side.metrics.contains(metric))
        {
            return Err(Error::Missing(format!(
                "{} on the {name} side has no {}, so the sides cannot be compared in it",
                recording.path, metric.name
            )));
        }
    }
    Ok(())
}

/// A gate compares like with like, so all `time` must be of one clock.
pub(super) fn clocks(profile: &Profile) -> Result<(), Error> {
    let mut timed =
        profile.about.recordings.iter().filter_map(|recording| Some((recording.clock()?, &recording.path)));
    let Some((clock, path)) = timed.next() else { return Ok(()) };
    match timed.find(|&(other, _)| other != clock) {
        Some((other_clock, other_path)) => Err(Error::Missing(format!(
            "{path} has {} and {other_path} has {}, and a gate compares like with like; \
             select the inputs of one clock, or choose a metric that all have",
            clock.name(),
            other_clock.name()
        ))),
        None => Ok(()),
    }
}

/// Each run must hold some cost.
pub(super) fn runs(sides: &[Side; 2], measured: &[Runs; 2], metric: &Metric) -> Result<(), Error> {
    let is_empty = |run: &Vec<PlaceCost>| run.iter().map(|cost| cost.own).sum::<i64>() <= 0;
    for side in [BASE, NEW] {
        if let Some(empty) = measured[side].each.iter().position(is_empty) {
            let which = sides[side].runs.get(empty).filter(|run| !run.name.is_empty());
            let which = which.map_or(String::new(), |run| format!("the run {} of ", run.name));
            return Err(Error::Missing(format!(
                "{which}the {} side holds no {}, and a gate does not pass on nothing",
                SIDE_NAMES[side], metric.name
            )));
        }
    }
    Ok(())
}
