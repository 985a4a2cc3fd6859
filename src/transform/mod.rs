//! Profile to profile: matching functions, filters and grouping.

mod estimated;
mod filter;
mod join;
mod labels;
mod presets;

use regex::Regex;

use crate::error::Error;
use crate::ir::Profile;
use crate::ir::{Metric, Source};
pub(crate) use labels::Part;
pub(crate) use presets::Preset;

/// How to cut a profile down, in the order of these fields.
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

pub(crate) fn regex(option: &str, pattern: &str) -> Result<Regex, Error> {
    Regex::new(pattern).map_err(|error| {
        let cause = error.to_string();
        Error::Option(format!(
            "{option} {pattern}: {}",
            cause.lines().last().unwrap_or_default().trim_start_matches("error: ")
        ))
    })
}

/// The options, checked once.
pub(crate) struct Shaper<'a> {
    options: &'a ShapeOptions,
    rename: Vec<(Regex, &'a str)>,
    filters: filter::Filters<'a>,
}

impl<'a> Shaper<'a> {
    pub(crate) fn new(options: &'a ShapeOptions) -> Result<Self, Error> {
        let rename = options.rename.iter().map(|(pattern, text)| Ok((regex("--rename", pattern)?, &**text)));
        Ok(Self {
            options,
            rename: rename.collect::<Result<_, Error>>()?,
            filters: filter::Filters::new(options)?,
        })
    }

    /// The first steps, which are the same for every output: the metric, and the samples with the selected labels.
    pub(crate) fn select(&self, profile: Profile) -> Result<Profile, Error> {
        let mut profile = labels::select(profile, &self.options.select);
        choose_metric(&mut profile, self.options.metric.as_deref())?;
        Ok(profile)
    }

    /// Joins the functions that differ only in where their file was, and works out short paths.
    /// A profile that is to be stored is matched later, so it gets only the paths that were mapped.
    pub(crate) fn matched(&self, profile: Profile, is_stored: bool) -> Profile {
        join::matched(profile, &self.options.map_paths, !self.options.full_paths && !is_stored)
    }

    /// The remaining steps.
    pub(crate) fn cut(&self, profile: Profile) -> Profile {
        let profile = self.filters.apply(join::renamed(profile, &self.rename));
        labels::group_by(profile, &self.options.group_by)
    }
}

impl Profile {
    /// Matches functions across checkouts, and applies the options.
    ///
    /// A profile that is to be stored as `json`, and merged with others later, should not be shaped.
    ///
    /// # Errors
    /// If an option is wrong, or no input has the metric.
    pub fn shape(self, options: &ShapeOptions) -> Result<Self, Error> {
        let shaper = Shaper::new(options)?;
        Ok(shaper.cut(shaper.matched(shaper.select(self)?, false)))
    }
}

fn choose_metric(profile: &mut Profile, name: Option<&str>) -> Result<(), Error> {
    if let Some(name) = name {
        let names: Vec<String> =
            (0..profile.metrics.len()).map(|metric| profile.metric_name(metric)).collect();
        let metric = names.iter().position(|known| known == name);
        let metric = metric.ok_or_else(|| {
            Error::Missing(format!("no input has the metric `{name}`; they have {}", names.join(", ")))
        })?;
        profile.about.chosen = Some(profile.metrics[metric].clone());
    }
    Ok(())
}

impl Profile {
    /// A warning that names the inputs which lack the metric to show, if any do.
    pub(crate) fn lacking_inputs(&self) -> Option<String> {
        const NAMED: usize = 5;
        let metric = self.default_metric();
        let lacks = |source: &&Source| !source.has(&self.metrics[metric]) && !source.metrics.is_empty();
        let lacking: Vec<&str> =
            self.about.sources.iter().filter(lacks).map(|source| &*source.path).collect();
        let more = if lacking.len() > NAMED {
            format!(" and {} more", lacking.len() - NAMED)
        } else {
            String::new()
        };
        let paths = lacking[..lacking.len().min(NAMED)].join(", ");
        (!lacking.is_empty()).then(|| {
            format!(
                "{} is not recorded in {paths}{more}; choose another metric with --metric to see them",
                self.metric_name(metric)
            )
        })
    }

    /// A note on how many files gave which clock, if `time` adds unlike ones.
    pub(crate) fn mixed_clocks(&self) -> Option<String> {
        let mut counts = std::collections::BTreeMap::<&Metric, usize>::new();
        self.about
            .sources
            .iter()
            .filter_map(Source::clock)
            .for_each(|clock| *counts.entry(clock).or_default() += 1);
        let parts: Vec<_> = counts
            .iter()
            .map(|(clock, count)| {
                format!("{} from {count} file{}", clock.name, if *count == 1 { "" } else { "s" })
            })
            .collect();
        (parts.len() > 1 && self.metrics[self.default_metric()].is_time())
            .then(|| format!("time adds unlike clocks: {}", parts.join(", ")))
    }
}
