//! The manual's `console` blocks are run, and must print what they show. `make golden` rewrites them.

use crate::support::*;

/// Each page, and the directory that its commands run in.
const PAGES: [(&str, &str); 4] =
    [("start", "docs/tutorial"), ("finding", "examples"), ("converting", "examples"), ("agents", "examples")];

/// A block with each command's present output.
fn run_block(dir: &Dir, block: &str) -> String {
    let mut transcript = String::new();
    for command in block.lines().filter_map(|line| line.strip_prefix("$ ")) {
        transcript += &format!("$ {command}\n{}", dir.sh(&format!("({command}) 2>&1")).stdout);
    }
    transcript
}

#[test]
fn every_command_prints_what_the_manual_shows() {
    for (page, directory) in PAGES {
        let path = repository(&format!("docs/{page}.md"));
        let text = std::fs::read_to_string(&path).unwrap();
        let dir = Dir::new();
        dir.sh(&format!("cp -R '{}'/. .", repository(directory).display())).exits(0);

        let mut pieces = text.split("```console\n");
        let mut renewed = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let (block, after) = piece.split_once("```").unwrap();
            renewed += &format!("```console\n{}```{after}", run_block(&dir, block));
        }
        if std::env::var_os("UPDATE_GOLDEN").is_some() {
            std::fs::write(&path, &renewed).unwrap();
        } else {
            assert!(
                text.contains("```console") && text == renewed,
                "docs/{page}.md would now be:\n{renewed}"
            );
        }
    }
}

#[test]
fn every_link_leads_to_a_page_and_a_heading() {
    let link = regex::Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap();
    let anchor = |line: &str| {
        let words = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase();
        Some(words.replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), ""))
    };
    let pages = std::fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in pages.chain([repository("README.md")]).filter(|page| page.extension() == Some("md".as_ref()))
    {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            assert!(target.exists(), "{}: {}", page.display(), &found[0]);
            if let Some(heading) = found.get(2) {
                let text = std::fs::read_to_string(target).unwrap();
                let exists = text.lines().filter_map(anchor).any(|anchor| anchor == heading.as_str());
                assert!(exists, "{}: {}", page.display(), &found[0]);
            }
        }
    }
}

#[test]
fn the_first_command_of_the_readme_draws_one_clock_and_warns_of_nothing() {
    let readme = std::fs::read_to_string(repository("README.md")).unwrap();
    let command = readme.lines().find_map(|line| line.strip_prefix("cargo run --release -- ")).unwrap();
    let dir = Dir::new();
    let done =
        dir.sh(&format!("cp -R '{}' . && profconv {command}", repository("examples").display())).exits(0);
    assert!(!done.stderr.contains("warning") && !done.stderr.contains("unlike clocks"), "{}", done.stderr);
    assert!(dir.text("shop.svg").contains("Cart.checkout (shop.py)"));
}
