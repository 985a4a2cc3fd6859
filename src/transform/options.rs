//! The options of shaping.

/// How to cut a profile down, in the order of these fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ShapeOptions {
    /// The metric to show.
    pub metric: Option<String>,
    /// Keep the samples that have, for each key here, one of its values. The label must have been read:
    /// see [`ReadOptions::labels`](crate::ReadOptions::labels).
    pub select: Vec<(String, String)>,
    /// Take inlined calls out of their stacks, and charge their cost to the function that they were inlined into.
    pub no_inline: bool,
    /// Show every name with its template arguments or its descriptor.
    pub full_names: bool,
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
    /// Hide all frames but those of these packages, namespaces, crates or path prefixes.
    pub packages: Vec<String>,
    /// Presets of known noise: `imports`, `stdlib`, `site-packages`, `pytest`, `idle`, `unresolved`.
    pub drop: Vec<String>,
    /// Put these labels into the stacks, as root frames.
    pub group_by: Vec<String>,
}
