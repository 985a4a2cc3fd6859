//! Which functions a pattern means. Every option that picks functions asks here.

use crate::ir::Profile;
use crate::languages::without_arguments;
use crate::pattern::Pattern;

impl Pattern {
    /// By [`FunctionId::index`](crate::FunctionId::index), whether it matches a function's name, its file or
    /// its binary, as in pprof. The file counts both as it was recorded and as tables show it. Template arguments
    /// count only for a pattern that has a `<`.
    pub(crate) fn picks(&self, profile: &Profile) -> Vec<bool> {
        let is_match = |text: &str| !text.is_empty() && self.is_match(text);
        let names_arguments = self.0.as_str().contains('<');
        let is_picked = |id| {
            let name = profile.name(id);
            let name = if names_arguments { name.into() } else { without_arguments(name) };
            [&name, profile.file(id), profile.short_file(id)].into_iter().any(is_match)
        };
        let mut picked: Vec<bool> = profile.function_ids().map(is_picked).collect();
        let binaries: Vec<bool> =
            profile.mappings.iter().map(|mapping| is_match(profile.strings.get(mapping.path))).collect();
        for frame in &profile.frames {
            picked[frame.function.index()] |= frame.mapping.is_some_and(|id| binaries[id.index()]);
        }
        picked
    }
}
