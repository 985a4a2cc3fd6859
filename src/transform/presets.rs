//! What `--drop` and `--package` mean.

use super::packages_of;
use crate::error::Error;
use crate::ir::{FunctionId, Profile};
use crate::languages;
use crate::matching::{Origin, classify};

/// A known kind of noise, for [`ShapeOptions::drop`](super::ShapeOptions::drop).
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
#[non_exhaustive]
#[display(rename_all = "kebab-case")]
pub enum Preset {
    /// Stacks that import a Python module. It removes their cost.
    Imports,
    /// A language's standard library and built-ins.
    Stdlib,
    /// Installed libraries.
    SitePackages,
    /// pytest and its plugins.
    Pytest,
    /// Stacks that sleep, poll or wait for a lock. It removes their cost; the rest charge it to the caller.
    Idle,
    /// Addresses without a name.
    Unresolved,
}

impl std::str::FromStr for Preset {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let presets = || Self::ALL.iter().copied();
        let found = presets().find(|preset| preset.to_string() == name);
        found.ok_or_else(|| Error::unknown("preset", name, presets()))
    }
}

/// Functions that do nothing but wait, by name, and by the base name of their file where that matters.
const WAITING: [(&str, &[&str]); 6] = [
    (
        "~",
        &[
            "<built-in method time.sleep>",
            "<time.sleep>",
            "<built-in method select.select>",
            "<select.select>",
            "<method 'poll' of 'select.poll' objects>",
            "<method 'poll' of 'select.epoll' objects>",
            "<method 'control' of 'select.kqueue' objects>",
            "<method 'acquire' of '_thread.lock' objects>",
            "<method 'acquire' of 'thread.lock' objects>",
            "<built-in method posix.waitpid>",
            "<posix.waitpid>",
            "<method 'join' of '_thread._ThreadHandle' objects>",
            "<method 'get' of '_queue.SimpleQueue' objects>",
            "<method 'acquire' of '_multiprocessing.SemLock' objects>",
            "<method '__enter__' of '_multiprocessing.SemLock' objects>",
            "<built-in method _winapi.WaitForSingleObject>",
            "<built-in method _winapi.WaitForMultipleObjects>",
        ],
    ),
    ("php:internal", &["php::sleep", "php::usleep", "php::time_nanosleep"]),
    ("threading.py", &["wait", "_wait_for_tstate_lock", "join"]),
    ("selectors.py", &["select"]),
    ("<built-in>", &["sleep", "acquire", "poll", "select"]),
    (
        "",
        &[
            "(idle)",
            "<idle>",
            "[await]",
            "epoll_wait",
            "epoll_pwait",
            "poll",
            "__poll",
            "ppoll",
            "select",
            "__select",
            "kevent",
            "nanosleep",
            "__nanosleep",
            "clock_nanosleep",
            "pthread_cond_wait",
            "pthread_cond_timedwait",
            "do_idle",
            "cpu_idle",
        ],
    ),
];

/// The same in `multiprocessing`, whose files have names that other packages use too.
const WAITING_FOR_PROCESSES: [(&str, &[&str]); 5] = [
    ("connection.py", &["wait", "poll", "_poll", "_recv", "accept"]),
    ("synchronize.py", &["__enter__", "wait"]),
    ("popen_fork.py", &["poll", "wait"]),
    ("popen_forkserver.py", &["poll"]),
    ("popen_spawn_win32.py", &["wait"]),
];

/// Whether a function does nothing but wait.
fn is_waiting(name: &str, file: &str) -> bool {
    let mut components = file.rsplit(['/', '\\']);
    let base = components.next().unwrap_or_default();
    // Without its class, or without the version of its symbol.
    let bare = if base.ends_with(".py") { name.rsplit('.').next() } else { name.split('@').next() };
    let fits = |(file, names): &(&str, &[&str])| *file == base && names.contains(&bare.unwrap_or(name));
    // Python's own sampler records no directory. billiard and multiprocess are forks.
    let is_multiprocessing =
        matches!(components.next(), None | Some("multiprocessing" | "multiprocess" | "billiard"));
    WAITING.iter().any(fits) || is_multiprocessing && WAITING_FOR_PROCESSES.iter().any(fits)
}

/// For each function, whether it waits for a lock, a process or an event, and not for time to pass.
pub(super) fn waiting_for_others(profile: &Profile) -> Vec<bool> {
    let waits = |id| Preset::Idle.matches(profile, id) && !profile.name(id).contains("sleep");
    profile.function_ids().map(waits).collect()
}

impl Preset {
    /// Every preset.
    pub const ALL: &[Self] =
        &[Self::Imports, Self::Stdlib, Self::SitePackages, Self::Pytest, Self::Idle, Self::Unresolved];

    /// By [`FunctionId::index`], whether a function is of this kind.
    pub(crate) fn picks(self, profile: &Profile) -> Vec<bool> {
        let origin = match self {
            Self::Stdlib => Origin::StandardLibrary,
            Self::SitePackages => Origin::ThirdParty,
            _ => return profile.function_ids().map(|id| self.matches(profile, id)).collect(),
        };
        packages_of(profile).iter().map(|package| package.origin == origin).collect()
    }

    /// The same for one function, but for the presets that go by its package.
    pub(crate) fn matches(self, profile: &Profile, function: FunctionId) -> bool {
        let name = profile.name(function);
        let file = profile.file(function);
        let starts = |text: &str, starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
        match self {
            Self::Imports => {
                let (origin, path) = classify(file);
                let sources = ["importlib/_bootstrap", "importlib/__init__.py", "zipimport.py"];
                let built_ins =
                    ["<built-in method _imp.", "<built-in method builtins.__import__>", "<__import__>"];
                starts(file, &["<frozen importlib", "<frozen zipimport"])
                    || origin == Origin::StandardLibrary && starts(&path, &sources)
                    || file == "~" && starts(name, &built_ins)
            }
            Self::Stdlib | Self::SitePackages => false,
            Self::Pytest => {
                let (origin, path) = classify(file);
                starts(&path, &["_pytest/", "pluggy/"])
                    || origin == Origin::ThirdParty && starts(&path, &["pytest", "xdist/", "execnet/"])
                    || file.ends_with("/bin/pytest")
            }
            Self::Idle => is_waiting(name, file),
            Self::Unresolved => profile.is_unresolved(function),
        }
    }
}

/// For each function, whether it is in a package, a namespace, a crate or a binary, or below a path.
pub(super) fn in_package(profile: &Profile, package: &str) -> Vec<bool> {
    let mut picked = by_path(profile, package);
    for (id, own) in profile.function_ids().zip(packages_of(profile)) {
        // A script's names do not start with their package.
        let is_script = [".py", ".js", "~"].iter().any(|end| profile.file(id).ends_with(end));
        picked[id.index()] |=
            !is_script && (own.name == package || languages::is_within(profile.name(id), package));
    }
    picked
}

fn by_path(profile: &Profile, package: &str) -> Vec<bool> {
    let by = |test: &dyn Fn(FunctionId) -> bool| profile.function_ids().map(test).collect::<Vec<_>>();
    let slashed = |path: &str| path.replace('\\', "/");
    if package.contains(['/', '\\']) || package.ends_with(".py") {
        let prefix = slashed(package);
        let prefix = prefix.trim_start_matches("./").trim_end_matches('/');
        let is_below = |path: &str| {
            slashed(path).strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        return by(&|function| is_below(profile.file(function)) || is_below(profile.short_file(function)));
    }
    let directory = format!("/{}/", package.replace('.', "/"));
    let module = format!("/{}.py", package.replace('.', "/"));
    // A library's root is known. A project's is not, so there the package may start at any directory.
    let is_in = |function, path: &str| {
        let (origin, inner) = classify(profile.file(function));
        if matches!(origin, Origin::StandardLibrary | Origin::ThirdParty) {
            return format!("/{inner}").starts_with(&directory) || inner == module[1..];
        }
        let path = format!("/{}", slashed(path));
        path.contains(&directory) || path.ends_with(&module)
    };
    // The checkout is often named like the package, so its own path counts only if nothing below it fits.
    let below_root = by(&|function| is_in(function, profile.short_file(function)));
    let is_directory = |function: FunctionId| {
        below_root[function.index()] && !format!("/{}", profile.short_file(function)).ends_with(&module)
    };
    let fits_below = profile.function_ids().any(is_directory);
    if fits_below { below_root } else { by(&|function| is_in(function, profile.file(function))) }
}
