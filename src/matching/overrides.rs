//! `--map-path` with a path as outputs show it, which is only the end of the recorded one.

use foldhash::HashMap;

use super::{Evidence, FileMatch, files, path};

/// Turns each override that fits no recorded path into one for each file whose short path it fits.
/// With `/srv/shop/cart.py` shown as `cart.py`, `cart.py=basket.py` leads to `/srv/shop/basket.py`.
/// Beside these rules come the old paths that no file has, recorded or short.
pub(crate) fn resolve_overrides(evidence: &Evidence) -> (Vec<(String, String)>, Vec<String>) {
    let fits_recorded = |(old, _): &(String, String)| {
        let old = path::normalize(old);
        evidence.files.iter().any(|file| path::below(&path::normalize(file), &old).is_some())
    };
    let (mut rules, mut others): (Vec<_>, Vec<_>) =
        evidence.overrides.iter().cloned().partition(fits_recorded);
    let mut unused = Vec::new();
    if others.is_empty() {
        return (rules, unused);
    }
    let (shown, _) = files::join(evidence);
    let full_by_short: HashMap<&str, &str> = shown.iter().map(|file| (&*file.short, &*file.full)).collect();
    let mut is_mapped = vec![false; shown.len()];
    others.sort_by_key(|(old, _)| std::cmp::Reverse(old.len()));
    for (old, new) in others {
        let rule = [(path::normalize(&old), new.as_str())];
        let mut is_used = false;
        for ((file, recorded), is_mapped) in shown.iter().zip(evidence.files.iter()).zip(&mut is_mapped) {
            let Some(new_short) = path::remap(&file.short, &rule) else { continue };
            is_used = true;
            if !std::mem::replace(is_mapped, true) {
                rules.push(((*recorded).to_owned(), full_path(&new_short, file, &full_by_short)));
            }
        }
        if !is_used {
            unused.push(old);
        }
    }
    (rules, unused)
}

/// Where a file's new short path leads: to the file that is shown so, or else to a place below its own root.
fn full_path(new_short: &str, file: &FileMatch, full_by_short: &HashMap<&str, &str>) -> String {
    let normalized = path::normalize(new_short);
    if let Some(full) = full_by_short.get(&*normalized) {
        return (*full).to_owned();
    }
    match path::normalize(&file.full).strip_suffix(&file.short) {
        Some(root) if !path::is_absolute(&normalized) => format!("{root}{normalized}"),
        _ => new_short.to_owned(),
    }
}
