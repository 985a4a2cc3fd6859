//! V8's `.heapprofile`, from `node --heap-prof` and Chrome's DevTools: a call tree with the bytes that were
//! allocated at each node and had not been collected at the end.
//!
//! V8 has already scaled its samples up, so a node's `selfSize` is its `inuse_space`. The list of `samples`
//! holds the same allocations again, and is not read.

use super::format::{Format, InputFormat};
use crate::formats::reading::json::{self, Walker};
use crate::formats::reading::v8::{Tree, unwrapped};
use crate::formats::reading::{Confidence, Fault, Head, Input, Sink};
use crate::ir::Unit;

pub(super) const FORMAT: Format = Format::only_read(InputFormat {
    producers: "node --heap-prof, Chrome",
    carries: "stacks: inuse_space",
    file_names: &["*.heapprofile"],
    ..InputFormat::new("heapprofile", recognizes, read)
});

fn recognizes(head: Head) -> Option<Confidence> {
    json::object_start(head.bytes)?;
    // Where the samples come first, the tree may begin beyond the head.
    let fits =
        head.has_key("head") && head.has_key("selfSize") || head.has_key("nodeId") && head.has_key("ordinal");
    fits.then_some(Confidence::Likely)
}

fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let mut walker = Walker::new(input);
    let mut tree = Tree::default();
    unwrapped(&mut walker, 0, &mut |walker, key| match key {
        "head" => tree.read_nested(walker, sink),
        _ => walker.skip(),
    })?;
    walker.finish(sink)?;
    if tree.own_costs.is_empty() {
        return Err(Fault::whole("it has no `head` with a `selfSize`"));
    }
    if tree.without_call_frame > 0 {
        return Err(Fault::whole("a node has no `callFrame`"));
    }
    tree.link(sink.builder, false)?;
    tree.stage_counts(&tree.own_costs, "selfSize", sink.metric("inuse_space", Unit::Bytes)?, sink)
}
