//! Integers that add up exactly.

use super::unroll::Shape;

/// Divides each function's `own` cost among its nodes, in proportion to their `weights`.
///
/// The running sum is rounded, not the parts, so the parts add up and all have the sign of the whole.
pub(super) fn conserve(shape: &Shape, weights: &[f64], own: &[i64]) -> Vec<i64> {
    let functions = || shape.functions.iter().map(|&function| function as usize);
    let mut totals = vec![0.0; own.len()];
    let mut last_nodes = vec![0; own.len()];
    for (node, function) in functions().enumerate() {
        totals[function] += weights[node];
        last_nodes[function] = node;
    }
    let mut running = vec![0.0; own.len()];
    let mut given = vec![0; own.len()];
    let part = |(node, function): (usize, usize)| {
        let whole = own[function].unsigned_abs();
        running[function] += weights[node];
        let due = (whole as f64 * (running[function] / totals[function]) + 0.5) as u64;
        let due = if node == last_nodes[function] { whole } else { due.clamp(given[function], whole) };
        let part = due - std::mem::replace(&mut given[function], due);
        (part as i64).wrapping_mul(own[function].signum())
    };
    functions().enumerate().map(part).collect()
}
