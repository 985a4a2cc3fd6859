//! Integers that add up exactly.

use super::Node;

/// Divides each function's `own` cost among its nodes, in proportion to their `weights`.
///
/// The running sum is rounded, not the parts, so the parts add up and all have the sign of the whole.
pub(super) fn conserve(tree: &[Node], weights: &[f64], own: &[i64]) -> Vec<i64> {
    let functions = tree.iter().map(|node| node.function as usize);
    let mut total_weights = vec![0.0; own.len()];
    let mut last_nodes = vec![0; own.len()];
    for (node, function) in functions.clone().enumerate() {
        total_weights[function] += weights[node];
        last_nodes[function] = node;
    }
    let mut running_weights = vec![0.0; own.len()];
    let mut given = vec![0; own.len()];
    let mut parts = Vec::with_capacity(tree.len());
    for (node, function) in functions.clone().enumerate() {
        let whole = own[function].unsigned_abs();
        running_weights[function] += weights[node];
        let share_so_far = running_weights[function] / total_weights[function];
        let rounded = (whole as f64 * share_so_far + 0.5) as u64;
        let due = if node == last_nodes[function] { whole } else { rounded.clamp(given[function], whole) };
        let part = due - given[function];
        given[function] = due;
        parts.push((part as i64).wrapping_mul(own[function].signum()));
    }
    parts
}
