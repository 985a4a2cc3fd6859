//! A stall: the host of a virtual machine stops it for a moment, and even a CPU clock charges that to whichever
//! function was running.
//!
//! One run of one test cannot tell that from a slower function. But a stall hits one function in one test, and the
//! other tests that call the function measure it again:
//!
//! | Self cost of `quote`, for the same calls | Base | New |
//! |---|--:|--:|
//! | In `test_list` | 1 ms | 6 ms |
//! | In all other tests | 9 ms | 9 ms |
//!
//! So 5 ms of what `test_list` gained may be a stall, and prove nothing about `quote` or its callers.

use super::Change;
use super::judge::{STALL, TINY_REST};
use crate::diff::measure::{BASE, Measured, NEW};

/// The doubt about a finding that rests on such a gain.
pub(super) const DOUBT: &str = "no other test shows it, so one stall could explain it";

/// The largest gain in a test's self costs that the other tests of the `whole` run contradict, and that is no
/// longer than a stall. Each comes with its speed.
pub(super) fn longest((test, speed): (&Measured, f64), (whole, speed_of_whole): (&Measured, f64)) -> f64 {
    let at_new_calls =
        |speed: f64, costs: [f64; 2], calls: [f64; 2]| Change::at(speed * calls[NEW] / calls[BASE], costs);
    let without = |all: [f64; 2], part: [f64; 2]| [BASE, NEW].map(|side| all[side] - part[side]);
    let contradicted = |(place, &row): (usize, &usize)| {
        let here = at_new_calls(speed, test.own(place), test.calls[place]);
        let other_costs = without(whole.own(row), test.own(place));
        let other_calls = without(whole.calls[row], test.calls[place]);
        let elsewhere = at_new_calls(speed_of_whole, other_costs, other_calls);
        // The others contradict it if their factor is nearer to 1 than to that of the test.
        let is_contradicted =
            TINY_REST * elsewhere.before > here.before && elsewhere.ratio() < here.ratio().sqrt();
        (is_contradicted && here.gain() <= STALL).then_some(here.gain())
    };
    test.rows.iter().enumerate().filter_map(contradicted).fold(0.0, f64::max)
}
