//! The path that outputs show for a file.

use foldhash::HashMap;

use super::{File, InCheckout, ci};
use crate::matching::path;

/// How many directories a short path grows by on collisions, before the recorded path is shown.
const MOST_EXTENSIONS: usize = 8;

/// Per file that is its class's `primary`, a path that no other class has.
pub(super) fn paths<'a>(
    files: &'a [File],
    primary: &[u32],
    checkouts: &[Option<InCheckout<'a>>],
) -> Vec<&'a str> {
    let mut shorts = below_roots(files, checkouts);
    for (file, &primary) in files.iter().zip(primary).filter(|(file, _)| file.is_in_checkout()) {
        if let Some(checkout) = ci::checkout(file.path) {
            shorts[primary as usize] = checkout.rest;
        }
    }
    let primaries = (0..files.len()).filter(|&file| primary[file] as usize == file);
    lengthen_collisions(files, primaries.collect(), &mut shorts);
    shorts
}

/// A library's file is shown below the library's root, and a project's below the directory that holds them all.
fn below_roots<'a>(files: &'a [File], checkouts: &[Option<InCheckout<'a>>]) -> Vec<&'a str> {
    // Files that are in no inferred checkout count as one project for each top-level directory.
    let project = |(file, checkout): (&'a File, &Option<InCheckout<'a>>)| match checkout {
        _ if !file.is_in_checkout() => None,
        Some(checkout) => Some((Ok(checkout.project), checkout.rest)),
        None => Some((
            Err(path::directory(file.path).split('/').find(|name| !name.is_empty() && !name.ends_with(':'))),
            file.path,
        )),
    };
    let mut directories = HashMap::default();
    for (project, path) in files.iter().zip(checkouts).filter_map(project) {
        let directory = directories.entry(project).or_insert(path);
        *directory = path::common_directory(directory, path);
    }
    let short = |(file, checkout): (&'a File, _)| match (&file.place, project((file, checkout))) {
        (Some(place), _) if !path::is_pseudo(file.path) => &place.rest,
        (_, Some((project, path))) => &path[directories[&project].len()..],
        _ => file.path,
    };
    files.iter().zip(checkouts).map(short).collect()
}

/// Adds a directory to every short path that two of the `pending` files have, until there is none.
fn lengthen_collisions<'a>(files: &'a [File], mut pending: Vec<usize>, shorts: &mut [&'a str]) {
    // A path that had a collision stays taken, by nobody.
    let mut owners: HashMap<&str, Option<usize>> = HashMap::default();
    owners.reserve(pending.len());
    let mut extensions = vec![0; files.len()];
    while let Some(index) = pending.pop() {
        let is_final = |file: usize, shorts: &[&str]| shorts[file] == files[file].recorded;
        let mut losers = Vec::new();
        owners
            .entry(shorts[index])
            .and_modify(|owner| {
                losers.extend(owner.take().into_iter().chain([index]));
                *owner = losers.iter().position(|&file| is_final(file, shorts)).map(|at| losers.remove(at));
            })
            .or_insert(Some(index));
        for loser in losers {
            let file = &files[loser];
            // A library's path first gets back the version that was taken out of it.
            let more = usize::from(file.path.ends_with(shorts[loser]));
            let longer = path::tail(file.path, shorts[loser].split('/').count() + more);
            let longer = if longer.len() + 1 == file.path.len() { file.path } else { longer };
            extensions[loser] += 1;
            let can_grow = longer != shorts[loser] && extensions[loser] <= MOST_EXTENSIONS;
            shorts[loser] = if can_grow { longer } else { file.recorded };
            pending.push(loser);
        }
    }
}
