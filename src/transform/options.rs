//! The options of shaping.

use super::Preset;
use crate::pattern::Pattern;

/// How to cut a profile down, in the order of these fields.
///
/// The fields take text, which is checked when they are used. The methods take values that are checked already.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ShapeOptions {
    /// The metric to show.
    pub metric: Option<String>,
    /// Keep the samples that have, for each key here, one of its values. The label must have been read:
    /// see [`ReadOptions::labels`](crate::ReadOptions::labels).
    pub select: Vec<(String, String)>,
    /// Keep paths whole, and do not match functions across checkouts.
    pub full_paths: bool,
    /// Prefixes of paths, and what to put in their place.
    pub map_paths: Vec<(String, String)>,
    /// Regular expressions, and what to put in their place in function names.
    pub rename: Vec<(String, String)>,
    /// Keep only the stacks in which a function's name or file matches one of these.
    pub focus: Vec<String>,
    /// Leave out such stacks.
    pub ignore: Vec<String>,
    /// Take such frames out of their stacks, and charge their cost to the nearest caller that is kept.
    pub hide: Vec<String>,
    /// Hide all other frames.
    pub show: Vec<String>,
    /// Hide all frames but those of these dotted Python packages or path prefixes.
    pub packages: Vec<String>,
    /// Presets of known noise: `imports`, `stdlib`, `site-packages`, `pytest`, `idle`, `unresolved`.
    pub drop: Vec<String>,
    /// Put these labels into the stacks, as root frames.
    pub group_by: Vec<String>,
}

impl ShapeOptions {
    /// Adds to [`focus`](Self::focus).
    #[must_use]
    pub fn with_focus(mut self, pattern: &Pattern) -> Self {
        self.focus.push(pattern.to_string());
        self
    }

    /// Adds to [`ignore`](Self::ignore).
    #[must_use]
    pub fn with_ignore(mut self, pattern: &Pattern) -> Self {
        self.ignore.push(pattern.to_string());
        self
    }

    /// Adds to [`hide`](Self::hide).
    #[must_use]
    pub fn with_hide(mut self, pattern: &Pattern) -> Self {
        self.hide.push(pattern.to_string());
        self
    }

    /// Adds to [`show`](Self::show).
    #[must_use]
    pub fn with_show(mut self, pattern: &Pattern) -> Self {
        self.show.push(pattern.to_string());
        self
    }

    /// Adds to [`rename`](Self::rename). `text` can use `$1`.
    #[must_use]
    pub fn with_rename(mut self, pattern: &Pattern, text: &str) -> Self {
        self.rename.push((pattern.to_string(), text.into()));
        self
    }

    /// Adds to [`drop`](Self::drop).
    #[must_use]
    pub fn with_drop(mut self, preset: Preset) -> Self {
        self.drop.push(preset.name().into());
        self
    }
}
