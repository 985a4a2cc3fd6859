//! Collapsed stacks, for inferno, flamegraph.pl and speedscope: one metric, in its base unit, sorted by stack.

use std::borrow::Cow;
use std::io::Write;

use crate::analysis::{Places, Tree};
use crate::error::Error;
use crate::formats::writing::digits::push_decimal;
use crate::formats::writing::{WriteOptions, Writer};
use crate::formats::writing::{check_depth, names, negative_warning};
use crate::ir::Profile;

pub(super) struct Collapsed;

/// The format has no escapes. A `;` ends a frame, a final number would be a second count, and `# ` starts a comment.
fn clean(label: &str) -> Cow<'_, str> {
    let mut text = names::printable(label);
    if text.contains(';') || text.starts_with("# ") || text.trim().len() != text.len() {
        text = text
            .trim()
            .replace(';', ":")
            .replacen("# ", "#_", usize::from(text.trim().starts_with("# ")))
            .into();
    }
    let front = text.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    match front.strip_suffix(' ') {
        Some(name) => format!("{name}_{}", &text[front.len()..]).into(),
        None if text == "#" => "#_".into(),
        None => text,
    }
}

impl Writer for Collapsed {
    fn write(
        &self,
        profile: &Profile,
        options: &WriteOptions,
        out: &mut dyn Write,
    ) -> Result<Vec<String>, Error> {
        let (profile, metric) = (profile.stacks(), profile.default_metric());
        check_depth(profile)?;
        let places = Places::new(profile, options.lines);
        let (tree, labels) =
            (Tree::new(profile, &places, metric), names::labels_with(profile, &places, true, clean));
        // A node's own line sorts by its label, and the lines below it by the label and a `;`.
        let mut keys: Vec<(String, usize)> =
            labels.iter().flat_map(|label| [label.to_string(), format!("{label};")]).zip(0..).collect();
        keys.sort_unstable();
        let mut ranks = vec![0; keys.len()];
        keys.iter().enumerate().for_each(|(rank, &(_, key))| ranks[key] = rank);

        // A node, whether the lines below it are meant, and the length of the text above it.
        let (mut pending, mut line) = (vec![(0, true, 0)], Vec::new());
        while let Some((node, is_below, above)) = pending.pop() {
            line.truncate(above);
            if node != 0 {
                line.extend_from_slice(labels[tree.place(node)].as_bytes());
                line.push(if is_below { b';' } else { b' ' });
            }
            if !is_below {
                push_decimal(&mut line, tree.own[node]);
                line.push(b'\n');
                out.write_all(&line)?;
                continue;
            }
            let first = pending.len();
            for child in tree.children(node) {
                pending.extend((tree.own[child] > 0).then_some((child, false, line.len())));
                pending.extend((tree.inclusive[child] > tree.own[child]).then_some((
                    child,
                    true,
                    line.len(),
                )));
            }
            pending[first..].sort_unstable_by_key(|&(child, is_below, _)| {
                std::cmp::Reverse(ranks[2 * tree.place(child) + usize::from(is_below)])
            });
        }
        Ok(negative_warning(profile, metric, tree.negative).into_iter().collect())
    }
}
