//! The names of the files that the parts of a split profile go to.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::plan::without_extension;
use crate::Account;

/// The most bytes in the stem of a file that is named after labels.
const STEM_BYTES: usize = 160;

/// Gives each part a relative path of its own, without its extension.
#[derive(Default)]
pub(super) struct PartNames<'a> {
    /// For each value of the label `source`, the input's path below the directory that was named.
    inner_paths: HashMap<&'a str, &'a Path>,
    /// In lower case, since some file systems ignore it.
    taken: HashSet<String>,
    /// For each stem, how many parts have asked for it.
    uses: HashMap<String, usize>,
}

impl<'a> PartNames<'a> {
    /// Names that mirror the tree of the inputs.
    pub(super) fn of_inputs(account: &'a Account) -> Self {
        let inner_paths = account.entries.iter().map(|entry| (&*entry.path, &*entry.inner_path)).collect();
        Self { inner_paths, ..Self::default() }
    }

    /// The name of the part that has these labels.
    pub(super) fn next(&mut self, labels: &[(String, String)]) -> PathBuf {
        let input = labels.first().and_then(|(_, value)| self.inner_paths.get(&**value));
        let stem = match input {
            Some(inner) => self.of_input(inner),
            None => of_values(labels),
        };
        let uses = self.uses.entry(stem.to_lowercase()).or_default();
        loop {
            *uses += 1;
            let name = if *uses == 1 { stem.clone() } else { format!("{stem}-{uses}") };
            if self.taken.insert(name.to_lowercase()) {
                return name.into();
            }
        }
    }

    /// The input's own path, with its extension only where two would have the same name.
    fn of_input(&self, inner: &Path) -> String {
        let name = inner.file_name().unwrap_or_default().to_string_lossy();
        let short = inner.with_file_name(without_extension(&name)).to_string_lossy().into_owned();
        if self.taken.contains(&short.to_lowercase()) { inner.to_string_lossy().into() } else { short }
    }
}

fn of_values(labels: &[(String, String)]) -> String {
    let words: Vec<String> = labels.iter().map(|(_, value)| safe(value)).collect();
    let stem = words.join("-");
    if stem.len() <= STEM_BYTES {
        return stem;
    }
    // Long paths and the names of tests mostly differ in their ends.
    let front = &stem[..stem.floor_char_boundary(STEM_BYTES / 4)];
    let back = &stem[stem.ceil_char_boundary(stem.len() - (STEM_BYTES - front.len() - 2))..];
    format!("{front}..{back}")
}

/// Label values are anyone's text, so only letters, digits and a few signs are kept.
fn safe(value: &str) -> String {
    let is_unsafe = |c: char| !c.is_alphanumeric() && !"._-+=".contains(c);
    let words: Vec<&str> = value.split(is_unsafe).filter(|word| !word.is_empty()).collect();
    match words.join("_").trim_start_matches(['.', '-', '_']) {
        "" => "_".into(),
        text => text.into(),
    }
}
