//! Outputs that are made to be passed around name no home directory.
//!
//! `/home/u1/shop/cart.py` is shown as `~/shop/cart.py`. If the profile also has `/home/u2`, that is `~2`, so
//! what differed still differs. The profile itself keeps its paths, which find the source.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::ir::{Map, Profile, Set};
use crate::matching::{homes_in, split_home};

/// What stands for each home directory. The default hides none.
#[derive(Clone, Default)]
pub(crate) struct Homes {
    are_hidden: bool,
    aliases: Map<String, String>,
    /// The short paths that have a home in them, and what is shown for each.
    files: Map<String, String>,
}

impl Homes {
    pub(crate) fn hidden(profile: &Profile) -> Self {
        let short_paths = &profile.about.short_paths;
        let labels = profile.groups.iter().flat_map(|group| &group.labels).map(|label| &*label.value);
        let texts = profile.strings.iter().chain(short_paths.keys().map(|path| &**path)).chain(labels);
        let mut homes = BTreeSet::new();
        let mut taken = Set::default();
        for text in texts.filter(|text| text.contains(['/', '\\'])) {
            homes.extend(homes_in(text).filter(|home| home.is_sure).map(|home| &text[home.range]));
            taken.extend(text.split(['/', '\\']).next().filter(|first| first.starts_with('~')));
        }
        // In front of the project's root, a home can be anywhere: `/usr/local/company/home/u1/shop/`.
        for (whole, short) in short_paths.iter() {
            let in_root = homes_in(whole).filter(|home| home.range.end + short.len() < whole.len());
            homes.extend(in_root.map(|home| &whole[home.range]));
        }
        let aliases = ["~".into()].into_iter().chain((2..).map(|number| format!("~{number}")));
        let free_aliases = aliases.filter(|alias| !taken.contains(alias.as_str()));

        let aliases = homes.into_iter().map(String::from).zip(free_aliases).collect();
        let mut homes = Self { are_hidden: true, aliases, files: Map::default() };

        // Functions are sorted by file.
        let mut files: Vec<_> =
            profile.function_ids().map(|id| (profile.file(id), profile.short_file(id))).collect();
        files.dedup();
        let depth = |path: &str| path.split(['/', '\\']).filter(|name| !name.is_empty()).count();
        for (whole, short) in
            files.into_iter().chain(short_paths.iter().map(|(whole, short)| (&**whole, &**short)))
        {
            // A short path can start inside the home's own, as `u1/shop/cart.py` does.
            let starts_in_home = split_home(whole).is_some_and(|(_, below)| depth(short) > depth(below));
            let shown = homes.text(if starts_in_home { whole } else { short });
            if shown != short {
                homes.files.insert(short.into(), shown.into());
            }
        }
        homes
    }

    /// Any text, as it may be shown.
    pub(crate) fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if !self.are_hidden || !text.contains(['/', '\\']) {
            return text.into();
        }
        let mut shown = String::new();
        let mut done = 0;
        for home in homes_in(text) {
            let path = &text[home.range.clone()];
            let alias = self.aliases.get(path);
            // The profile's own homes are known anywhere, as in `-I/home/u1`. Only `/root` is too common a name.
            if home.is_sure || alias.is_some() && path != "/root" {
                shown += &text[done..home.range.start];
                if shown.ends_with(char::is_alphanumeric) {
                    shown.push('/');
                }
                shown += alias.map_or("~", String::as_str);
                done = home.range.end;
            }
        }
        if done == 0 { text.into() } else { (shown + &text[done..]).into() }
    }

    /// The same for a [short path](Profile::short_file).
    pub(crate) fn file<'a>(&'a self, short: &'a str) -> &'a str {
        self.files.get(short).map_or(short, String::as_str)
    }
}
