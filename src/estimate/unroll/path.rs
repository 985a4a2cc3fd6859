//! The stack that is being grown, and which calls the record allows on it.

use super::TOP;
use crate::estimate::network::Network;

/// No arc is repeated below this depth.
const RECURSION_DEPTH: usize = 250;

/// A node on the path that is being grown.
pub(super) struct Step {
    /// Its place among the nodes. The top has none.
    pub index: Option<u32>,
    pub arc: usize,
    pub function: usize,
    /// Where its children start among the pending nodes.
    pub first_child: usize,
    /// Whether it holds all calls of its function, so that its children's costs are recorded ones.
    pub has_all_calls: bool,
    /// The depth of the nearest node, itself included, whose cost is recorded and not estimated.
    pub enclosing_depth: usize,
    /// Used where this node is such a one.
    pub as_enclosing: Enclosing,
}

/// A node with a recorded cost. The single calls below it cannot cost more than that together.
#[derive(Clone, Copy)]
pub(super) struct Enclosing {
    pub cost_left: f64,
    pub has_single_call: bool,
}

/// The nodes from the top to the current one.
pub(super) struct Path<'a> {
    network: &'a Network,
    pub steps: Vec<Step>,
    /// How often each arc and each function is on the path.
    arc_counts: Vec<u32>,
    function_counts: Vec<u32>,
}

impl<'a> Path<'a> {
    pub fn new(network: &'a Network) -> Self {
        let top = Step {
            index: None,
            arc: TOP.arc,
            function: network.top,
            first_child: 0,
            has_all_calls: true,
            enclosing_depth: 0,
            as_enclosing: Enclosing { cost_left: f64::INFINITY, has_single_call: false },
        };
        Self {
            network,
            steps: vec![top],
            arc_counts: vec![0; network.arcs.len()],
            function_counts: vec![0; network.top],
        }
    }

    /// The top never leaves the path, so there always is a last step.
    pub fn last(&self) -> &Step {
        &self.steps[self.steps.len() - 1]
    }

    pub fn has_arc(&self, arc: usize) -> bool {
        self.arc_counts[arc] > 0
    }

    pub fn has_function(&self, function: usize) -> bool {
        self.function_counts[function] > 0
    }

    /// Whether what the record says about recursion allows a call on an arc from here.
    pub fn allows(&self, index: usize) -> bool {
        let arc = &self.network.arcs[index];
        if !self.has_function(arc.callee) {
            return true;
        }
        let may_repeat = arc.repeats && self.steps.len() < RECURSION_DEPTH;
        self.network.recursive[arc.callee] && (may_repeat || !self.has_arc(index))
    }

    pub fn push(&mut self, step: Step) {
        self.arc_counts[step.arc] += 1;
        self.function_counts[step.function] += 1;
        self.steps.push(step);
    }

    pub fn pop(&mut self) {
        if let Some(step) = self.steps.pop() {
            self.arc_counts[step.arc] -= 1;
            self.function_counts[step.function] -= 1;
        }
    }
}
