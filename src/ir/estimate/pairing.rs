//! Deals one function's callees to the contexts that it is called in.
//!
//! A callee that runs 40 times for 1.2 s most likely belongs to the one caller that makes 40 calls for just
//! over 1.2 s. So each callee, the costliest first, picks its most likely home: one context, the contexts
//! of one incoming arc, or all of them. Then the costs are scaled until they add up both ways.

use std::ops::Range;

/// The calls of the function in one context.
#[derive(Clone, Copy, Debug)]
pub(super) struct Caller {
    /// The incoming arc. Contexts of one arc are adjacent.
    pub arc: u32,
    pub cost: f64,
    /// The cost less the function's own: what the callees have to fill.
    pub room: f64,
    pub calls: f64,
    /// A bound on `room` that follows from recorded costs alone.
    pub limit: f64,
}

/// An outgoing arc, or a part of one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Callee {
    pub cost: f64,
    pub calls: f64,
}

/// A run of contexts that may hold all the calls of a callee.
struct Home {
    rows: Range<usize>,
    calls: f64,
    limit: f64,
    prior: f64,
}

/// Returns each callee's part in each context, a row for each context.
pub(super) fn deal(callers: &[Caller], callees: &[Callee]) -> Vec<Callee> {
    let homes = homes(callers);
    let chosen = choose_homes(callers, callees, &homes);
    let costs = spread_costs(callers, callees, &chosen);
    spread_calls(callers, callees, &chosen, &costs)
}

/// The candidate homes; the first is all contexts together.
fn homes(callers: &[Caller]) -> Vec<Home> {
    let home = |rows: Range<usize>, prior: f64| Home {
        calls: callers[rows.clone()].iter().map(|caller| caller.calls).sum(),
        limit: callers[rows.clone()].iter().map(|caller| caller.limit).sum(),
        rows,
        prior,
    };
    let mut homes = vec![home(0..callers.len(), 1.0_f64)];
    let arcs = callers.chunk_by(|a, b| a.arc == b.arc).count();
    let mut start = 0;
    for contexts in callers.chunk_by(|a, b| a.arc == b.arc) {
        let rows = start..start + contexts.len();
        start = rows.end;
        if arcs > 1 {
            homes.push(home(rows.clone(), 1.0 / arcs as f64));
        }
        if contexts.len() > 1 {
            homes.extend(rows.map(|row| home(row..row + 1, 1.0 / (arcs * contexts.len()) as f64)));
        }
    }
    homes
}

fn choose_homes<'a>(callers: &[Caller], callees: &[Callee], homes: &'a [Home]) -> Vec<&'a Home> {
    let everywhere = &homes[0];
    let mut chosen = vec![everywhere; callees.len()];
    let mut left: Vec<f64> = callers.iter().map(|caller| caller.room).collect();
    let room: f64 = left.iter().sum();
    let scale = room / callees.iter().map(|callee| callee.cost).sum::<f64>();

    // Cheap callees that every call makes are overhead. Taking them off first shows what fits exactly.
    let is_overhead = |callee: &Callee| {
        everywhere.calls > 2.5_f64
            && multiple(callee.calls, everywhere.calls).is_some()
            && callee.cost < 0.3_f64 * room
    };
    let overhead: f64 = callees.iter().filter(|callee| is_overhead(callee)).map(|callee| callee.cost).sum();
    for (left, caller) in left.iter_mut().zip(callers) {
        *left = (*left - overhead * scale * caller.calls / everywhere.calls).max(*left * 0.01);
    }

    let mut by_cost: Vec<usize> = (0..callees.len()).filter(|&index| !is_overhead(&callees[index])).collect();
    by_cost.sort_by(|&a, &b| callees[b].cost.total_cmp(&callees[a].cost));
    for index in by_cost {
        let callee = &callees[index];
        let cost = callee.cost * scale;
        let mut best = (0.0, everywhere);
        for home in homes.iter().filter(|home| callee.cost <= home.limit * (1.0 + 1e-6)) {
            let left: f64 = left[home.rows.clone()].iter().sum();
            let mut odds = home.prior * count_evidence(callee.calls, home.calls) * cost_evidence(cost / left);
            if home.rows.len() > 1 && callee.calls < 1.5 {
                odds *= 0.01_f64;
            }
            if odds > best.0 {
                best = (odds, home);
            }
        }
        chosen[index] = best.1;
        if best.1.rows != everywhere.rows {
            let left = &mut left[best.1.rows.clone()];
            let kept = (1.0 - cost / left.iter().sum::<f64>()).max(1e-3);
            left.iter_mut().for_each(|left| *left *= kept);
        }
    }
    chosen
}

/// How many times `unit` goes into `count`, if it does so exactly.
fn multiple(count: f64, unit: f64) -> Option<f64> {
    let times = (count / unit + 0.5) as u64 as f64;
    (times >= 1.0 && (count - times * unit).abs() < 0.05 && unit > 0.95).then_some(times)
}

/// How much more likely a callee's count is under a home that makes `home_calls` calls, than by chance.
fn count_evidence(calls: f64, home_calls: f64) -> f64 {
    let exact = match (multiple(calls, home_calls), multiple(home_calls, calls)) {
        (Some(times), _) => 1.0 / (times * times),
        (_, Some(times)) => 0.3_f64 / times,
        _ => 0.0,
    };
    let chance = if calls > home_calls { (home_calls / calls).powf(0.5_f64) } else { 1.0 };
    chance + 10.0_f64 * calls * exact
}

/// The same for a callee that would take `fill` of the room that a home has left.
fn cost_evidence(fill: f64) -> f64 {
    let tolerance = 0.01_f64;
    if fill <= 1.0 {
        0.3_f64 + fill / (1.0 - fill + tolerance)
    } else {
        let excess = (fill - 1.0) / 0.03_f64;
        1.0 / tolerance / (1.0 + excess * excess).powi(2)
    }
}

/// Scales the costs until each callee has its own and each context is full.
///
/// A context whose calls are slower or faster than the average differs mostly in its long callees:
/// short ones cost the same per call everywhere.
fn spread_costs(callers: &[Caller], callees: &[Callee], chosen: &[&Home]) -> Vec<f64> {
    let width = callees.len();
    let scale = callees.iter().map(|c| c.cost).sum::<f64>() / callers.iter().map(|c| c.room).sum::<f64>();
    let mut costs = vec![0.0; callers.len() * width];
    let mut durations = vec![0.0; width];
    for (column, (callee, home)) in callees.iter().zip(chosen).enumerate() {
        durations[column] = callee.cost / callee.calls.min(home.calls);
        for row in home.rows.clone() {
            let caller = &callers[row];
            let fits = (caller.room * scale * callee.calls / callee.cost).min(1.0);
            costs[row * width + column] = callee.cost * caller.calls / home.calls * fits.powf(1.0_f64);
        }
    }
    let floor = 0.1_f64;
    let mut sums = vec![0.0; width];
    for _ in 0..20 {
        sums.fill(0.0);
        for (row, caller) in costs.chunks_mut(width).zip(callers) {
            let cells = || row.iter().zip(&durations).filter(|(cost, _)| **cost > 0.0);
            let longest = cells().fold(0.0, |longest, (_, &duration)| duration.max(longest));
            let elasticity = |duration: f64| floor + (1.0 - floor) * duration / longest;
            let held: f64 = row.iter().sum();
            let elastic: f64 = cells().map(|(cost, &duration)| cost * elasticity(duration)).sum();
            let step = ((caller.room * scale - held) / elastic).clamp(-0.9, 9.0);
            for ((cost, &duration), sum) in row.iter_mut().zip(&durations).zip(&mut sums) {
                if *cost > 0.0 {
                    *cost *= 1.0 + step * elasticity(duration);
                    *sum += *cost;
                }
            }
        }
        for row in costs.chunks_mut(width) {
            for ((cost, callee), sum) in row.iter_mut().zip(callees).zip(&sums) {
                *cost *= callee.cost / sum;
            }
        }
    }
    costs
}

/// A callee that runs about once in every call follows the calls of its home; any other follows its cost.
fn spread_calls(callers: &[Caller], callees: &[Callee], chosen: &[&Home], costs: &[f64]) -> Vec<Callee> {
    let mut parts: Vec<Callee> = costs.iter().map(|&cost| Callee { cost, calls: 0.0 }).collect();
    for (column, (callee, home)) in callees.iter().zip(chosen).enumerate() {
        let ratio = callee.calls / home.calls;
        let regular = if multiple(callee.calls, home.calls).is_some() { 1.0 } else { ratio.min(1.0 / ratio) };
        for row in home.rows.clone() {
            let part = &mut parts[row * callees.len() + column];
            let (by_calls, by_cost) = (callers[row].calls / home.calls, part.cost / callee.cost);
            part.calls = callee.calls * (regular * by_calls + (1.0 - regular) * by_cost);
        }
    }
    parts
}
