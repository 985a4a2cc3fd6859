//! A repository's budgets: `profconv.toml`, or `[tool.profconv]` in `pyproject.toml`. docs/budgets.md has the keys.

mod rules;

use std::path::Path;

use serde::{Deserialize, Deserializer, de};

use super::{Amount, DiffOptions};
use crate::error::Error;
use crate::pattern::Glob;
use crate::text::decode;
use crate::transform::ShapeOptions;
pub(super) use rules::{Breach, Rules};

const OWN_FILE: &str = "profconv.toml";
const PYPROJECT: &str = "pyproject.toml";

/// The gate's options, limits for single functions or tests, and the regressions that are accepted.
///
/// [`DiffOptions::from`] takes its options of the gate, and
/// [`Pipeline::for_comparing`](crate::Pipeline::for_comparing) those of shaping.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Budgets {
    fail_above: Option<Percent>,
    fail_total_above: Option<Percent>,
    min_share: Option<Percent>,
    min_gain: Option<Amount>,
    per: Option<String>,
    runs: bool,
    metric: Option<String>,
    focus: Vec<String>,
    ignore: Vec<String>,
    hide: Vec<String>,
    show: Vec<String>,
    package: Vec<String>,
    drop: Vec<String>,
    limit: Vec<Limit>,
    accept: Vec<Acceptance>,
    /// The name of the file that it is from.
    #[serde(skip)]
    file: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Limit {
    function: Option<Glob>,
    file: Option<Glob>,
    test: Option<Glob>,
    fail_above: Option<Percent>,
    max: Option<Amount>,
    max_calls: Option<u64>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Acceptance {
    function: Option<Glob>,
    file: Option<Glob>,
    test: Option<Glob>,
    up_to: Option<Percent>,
    reason: String,
}

/// Written as 25, and held as 0.25.
#[derive(Clone, Copy, Debug)]
struct Percent(f64);

impl<'de> Deserialize<'de> for Percent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match f64::deserialize(deserializer)? {
            percent if percent.is_finite() && percent >= 0.0 => Ok(Self(percent / 100.0)),
            _ => Err(de::Error::custom("a percentage must be a number that is not negative")),
        }
    }
}

#[derive(Deserialize)]
struct Pyproject {
    #[serde(default)]
    tool: Tools,
}

#[derive(Default, Deserialize)]
struct Tools {
    profconv: Option<Budgets>,
}

impl Budgets {
    /// Reads a file. Of one that is named `pyproject.toml`, it reads the table `tool.profconv`.
    ///
    /// # Errors
    /// If the file cannot be read, or holds anything that is not understood.
    pub fn load(path: &Path) -> Result<Self, Error> {
        Self::read(path)?.ok_or_else(|| Error::Option(format!("{} has no [tool.profconv]", path.display())))
    }

    /// The nearest budgets in a directory or above it, up to the root of its repository; else empty ones.
    ///
    /// # Errors
    /// Those of [`load`](Self::load).
    pub fn find(directory: &Path) -> Result<Self, Error> {
        for directory in std::path::absolute(directory)?.ancestors() {
            for path in [OWN_FILE, PYPROJECT].map(|name| directory.join(name)) {
                if path.is_file()
                    && let Some(budgets) = Self::read(&path)?
                {
                    return Ok(budgets);
                }
            }
            if directory.join(".git").exists() {
                break;
            }
        }
        Ok(Self::default())
    }

    fn read(path: &Path) -> Result<Option<Self>, Error> {
        let wrong = |cause: String| Error::Option(format!("{}: {cause}", path.display()));
        let bytes = std::fs::read(path).map_err(|error| wrong(error.to_string()))?;
        let text = decode(&bytes);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let parsed = match &*name {
            // Whatever else is wrong with a project's file is not this tool's to say.
            PYPROJECT if !text.contains("profconv") => Ok(None),
            PYPROJECT => toml::from_str::<Pyproject>(&text).map(|project| project.tool.profconv),
            _ => toml::from_str(&text).map(Some),
        };
        let parsed: Option<Self> = parsed.map_err(|error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start.min(text.len()))];
            wrong(format!("line {}: {}", 1 + memchr::memchr_iter(b'\n', before).count(), error.message()))
        })?;
        let Some(budgets) = parsed else { return Ok(None) };
        budgets.check().map_err(wrong)?;
        Ok(Some(Self { file: Some(name.into()), ..budgets }))
    }

    fn check(&self) -> Result<(), String> {
        let is_empty =
            |limit: &Limit| limit.fail_above.is_none() && limit.max.is_none() && limit.max_calls.is_none();
        if let Some(index) = self.limit.iter().position(is_empty) {
            return Err(format!("[[limit]] number {} needs fail-above, max or max-calls", index + 1));
        }
        for (number, accept) in (1..).zip(&self.accept) {
            if accept.reason.trim().is_empty() {
                return Err(format!("[[accept]] number {number} needs a reason"));
            }
            if accept.function.is_none() && accept.file.is_none() && accept.test.is_none() {
                return Err(format!("[[accept]] number {number} needs a function, a file or a test"));
            }
        }
        Ok(())
    }

    /// Adds its options of shaping, where these have none of that name.
    pub(crate) fn fill(&self, mut options: ShapeOptions) -> ShapeOptions {
        options.metric = options.metric.or(self.metric.clone());
        for (given, own) in [
            (&mut options.focus, &self.focus),
            (&mut options.ignore, &self.ignore),
            (&mut options.hide, &self.hide),
            (&mut options.show, &self.show),
            (&mut options.packages, &self.package),
            (&mut options.drop, &self.drop),
        ] {
            if given.is_empty() {
                given.clone_from(own);
            }
        }
        options
    }

    pub(super) fn has_limits(&self) -> bool {
        !self.limit.is_empty()
    }

    /// The file that further rules would go into.
    pub(super) fn file(&self) -> &str {
        self.file.as_deref().unwrap_or(OWN_FILE)
    }

    /// The line that starts a rule of this kind in that file.
    pub(super) fn header(&self, kind: &str) -> String {
        format!("[[{}{kind}]]", if self.file() == PYPROJECT { "tool.profconv." } else { "" })
    }
}

impl From<Budgets> for DiffOptions {
    fn from(budgets: Budgets) -> Self {
        let fraction = |percent: Option<Percent>| percent.map(|percent| percent.0);
        let mut options = Self { per: budgets.per.clone(), runs: budgets.runs, ..Self::default() };
        options.gate.fail_above = fraction(budgets.fail_above);
        options.gate.fail_total_above = fraction(budgets.fail_total_above);
        options.gate.min_share = fraction(budgets.min_share).unwrap_or(options.gate.min_share);
        options.gate.min_gain = budgets.min_gain;
        Self { budgets, ..options }
    }
}
