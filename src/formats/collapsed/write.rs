//! Collapsed stacks, for inferno, flamegraph.pl and speedscope: one metric, in its base unit, sorted by stack.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::io::{self, Write};

use crate::analysis::{Places, Tree};
use crate::estimate::as_stacks;
use crate::formats::marks;
use crate::formats::writing::digits::push_decimal;
use crate::formats::writing::{WriteOptions, Written, check_depth, names, negative_warning};
use crate::ir::Profile;
use crate::parallel;

pub(super) fn write(profile: &Profile, options: &WriteOptions, out: &mut dyn Write) -> Written {
    let metric = profile.default_metric();
    let profile = as_stacks(profile);
    check_depth(profile)?;
    let places = Places::new(profile, options.lines);
    let mut tree = Tree::new(profile, &places, metric);
    if options.inverted {
        tree = tree.inverted(0, |_| {});
    }
    let labels = names::labels_to_read_back(profile, &places, clean);
    // A comment would do for inferno, but keeps speedscope from knowing the format.
    if options.lies_among_inputs {
        writeln!(out, "{} 0", marks::holdings(profile))?;
    }
    write_lines(&tree, &labels, out)?;
    Ok(negative_warning(profile, metric, tree.negative).into_iter().collect())
}

/// The format has no escapes. A `;` ends a frame, a final number would be a second count, and `# ` starts
/// a comment.
fn clean(label: &str) -> Cow<'_, str> {
    let mut text = names::printable(label);
    if text.contains(';') || text.trim().len() != text.len() {
        text = text.trim().replace(';', ":").into();
    }
    if let Some(rest) = text.strip_prefix("# ") {
        text = format!("#_{rest}").into();
    }
    let front = text.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    match front.strip_suffix(' ') {
        Some(name) => format!("{name}_{}", &text[front.len()..]).into(),
        None if text == "#" => "#_".into(),
        None => text,
    }
}

/// The two kinds of lines that pass through a node.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lines {
    /// The one that ends at the node.
    Own,
    /// Those that go on to its callees.
    Callees,
}

/// So much text is made at a time.
const BATCH_BYTES: usize = 1 << 20;

/// Makes the lines in the order of their stacks' text, and writes one batch of them while the next is made.
fn write_lines(tree: &Tree, labels: &[Cow<str>], out: &mut dyn Write) -> io::Result<()> {
    let ranks = ranks(labels);
    let mut line = Vec::new();
    // A node, which of its lines are meant, and the length of the text before its label.
    let mut pending = vec![(0, Lines::Callees, 0)];
    // Replaces a batch with the next lines, and says whether more follow.
    let mut fill = |batch: &mut Vec<u8>| {
        batch.clear();
        while batch.len() < BATCH_BYTES
            && let Some((node, lines, length)) = pending.pop()
        {
            line.truncate(length);
            if node != 0 {
                line.extend_from_slice(labels[tree.place(node)].as_bytes());
                line.push(if lines == Lines::Own { b' ' } else { b';' });
            }
            if lines == Lines::Own {
                batch.extend_from_slice(&line);
                push_decimal(batch, tree.own[node]);
                batch.push(b'\n');
                continue;
            }
            let first = pending.len();
            for child in tree.children(node) {
                if tree.own[child] > 0 {
                    pending.push((child, Lines::Own, line.len()));
                }
                if tree.inclusive[child] > tree.own[child] {
                    pending.push((child, Lines::Callees, line.len()));
                }
            }
            pending[first..]
                .sort_unstable_by_key(|&(child, lines, _)| Reverse(ranks[tree.place(child)][lines as usize]));
        }
        !pending.is_empty()
    };
    let mut batch = Vec::new();
    let mut next = Vec::new();
    let mut has_more = fill(&mut batch);
    while has_more {
        parallel::beside(true, || has_more = fill(&mut next), || out.write_all(&batch)).1?;
        std::mem::swap(&mut batch, &mut next);
    }
    out.write_all(&batch)
}

/// For each label, where its two kinds of [`Lines`] sort. They need not be neighbours: `f2` comes after
/// `f`, but before `f;g`.
fn ranks(labels: &[Cow<str>]) -> Vec<[usize; 2]> {
    let text: String = labels.iter().flat_map(|label| [label, ";"]).collect();
    let mut keys = Vec::with_capacity(2 * labels.len());
    let mut start = 0;
    for (place, label) in labels.iter().enumerate() {
        let end = start + label.len();
        keys.push((&text[start..end], place, Lines::Own as usize));
        keys.push((&text[start..=end], place, Lines::Callees as usize));
        start = end + 1;
    }
    keys.sort_unstable();
    let mut ranks = vec![[0; 2]; labels.len()];
    for (rank, (_, place, lines)) in keys.into_iter().enumerate() {
        ranks[place][lines] = rank;
    }
    ranks
}
