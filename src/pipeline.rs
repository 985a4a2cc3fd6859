//! The one way from inputs and options to a shaped profile, for every command and for the library.
//!
//! ```text
//! read and merge -> select -> choose the metric -> find the peaks -> drop labels -> match -> rename -> filter -> group
//! ```

mod compare;

use std::path::Path;

use crate::analysis::contradiction;
use crate::error::Error;
use crate::formats::InputFormat;
use crate::formats::writing::{Feature, FileType};
use crate::ingest::{self, Orders, Progress, ReadOptions, Reading};
use crate::ir::{Label, Profile, SOURCE};
use crate::pattern::Pattern;
use crate::transform::{self, Filters, JoinLog, ShapeOptions, keep_labels};

/// Options of reading and shaping, checked once, and the steps that use them.
///
/// It reads the labels that shaping needs, and drops them again where no output does.
///
/// ```
/// use profconv::{Pipeline, ReadOptions, ShapeOptions};
///
/// let mut shaping = ShapeOptions::default();
/// shaping.select.push(("format".into(), "austin".into()));
/// let profile = Pipeline::new(&ReadOptions::default(), &shaping)?.run(&["examples/recordings"])?;
/// assert_eq!(profile.metric_name(profile.default_metric()), "wall");
/// # Ok::<(), profconv::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pipeline {
    reading: ReadOptions,
    shaping: ShapeOptions,
    renames: Vec<(Pattern, String)>,
    filters: Filters,
    split_by: Vec<String>,
    /// Whether some output holds labels that no option names.
    outputs_hold_labels: bool,
    is_side_by_side: bool,
}

impl Pipeline {
    /// Checks the options of shaping. Those of reading are checked before the first file is read.
    ///
    /// # Errors
    /// If a pattern or a preset is wrong.
    pub fn new(reading: &ReadOptions, shaping: &ShapeOptions) -> Result<Self, Error> {
        let mut renames = Vec::new();
        for (pattern, text) in &shaping.rename {
            renames.push((Pattern::of_option("rename", pattern)?, text.clone()));
        }
        Ok(Self {
            reading: reading.clone(),
            shaping: shaping.clone(),
            renames,
            filters: Filters::new(shaping)?,
            split_by: Vec::new(),
            outputs_hold_labels: false,
            is_side_by_side: false,
        })
    }

    /// Reads and keeps these labels too, for [`Profile::split_by`].
    #[must_use]
    pub fn splitting_by(mut self, labels: &[impl AsRef<str>]) -> Self {
        self.split_by = labels.iter().map(|key| key.as_ref().to_owned()).collect();
        self
    }

    /// Reads what these outputs hold, and no more. `lines` is [`WriteOptions::lines`](crate::WriteOptions::lines).
    #[must_use]
    pub fn reading_for(mut self, outputs: &[&FileType], lines: bool) -> Self {
        self.outputs_hold_labels = outputs.iter().any(|output| output.has(Feature::AllLabels));
        self.reading.orders = outputs.iter().map(|output| Self::orders_in(output)).max().unwrap_or_default();
        let is_by_function =
            |output: &&FileType| output.has(Feature::OneMetric) && !output.has(Feature::RunningLines);
        self.reading.is_never_read_back =
            outputs.iter().all(|output| InputFormat::named(output.name).is_err());
        self.reading.is_never_stored = !outputs.iter().any(|output| output.has(Feature::Unmatched));
        self.reading.drops_lines = !lines && outputs.iter().all(is_by_function);
        self
    }

    /// Keeps each input's order in the outputs that would otherwise merge several.
    #[must_use]
    pub fn side_by_side(mut self, is_side_by_side: bool) -> Self {
        self.is_side_by_side = is_side_by_side;
        self
    }

    fn orders_in(output: &FileType) -> Orders {
        if output.has(Feature::Timeline) {
            Orders::All
        } else if output.has(Feature::Order) {
            Orders::OfOnlyInput
        } else {
            Orders::None
        }
    }

    /// With one output per input, each input is the only one of its output.
    fn as_asked(&self, orders: Orders) -> Orders {
        let are_apart = self.is_side_by_side || self.split_by.iter().any(|key| key == SOURCE);
        if orders == Orders::OfOnlyInput && are_apart { Orders::All } else { orders }
    }

    /// Reads, checks and shapes, as the command does without `--strict`.
    ///
    /// # Errors
    /// Those of [`read`](Self::read), [`Reading::accept`] and [`shape`](Self::shape).
    pub fn run(&self, inputs: &[impl AsRef<Path>]) -> Result<Profile, Error> {
        self.shape(self.read(inputs, None)?.accept(false)?)
    }

    /// Reads and merges, as [`read`](crate::read) does.
    ///
    /// # Errors
    /// If an option of reading is wrong.
    pub fn read(&self, inputs: &[impl AsRef<Path>], progress: Option<Progress>) -> Result<Reading, Error> {
        let options = self.read_options();
        ingest::read_profile(ingest::discover(inputs, &options)?, &options, progress)
    }

    fn read_options(&self) -> ReadOptions {
        let mut options = self.reading.clone();
        options.labels = [self.named_labels(), self.selecting_labels()].concat();
        options.all_labels |= self.outputs_hold_labels;
        options.orders = self.as_asked(options.orders);
        options
    }

    /// The labels that options keep.
    fn named_labels(&self) -> Vec<String> {
        [&self.reading.labels[..], &self.shaping.group_by, &self.split_by].concat()
    }

    fn selecting_labels(&self) -> Vec<String> {
        self.shaping.select.iter().map(|(key, _)| key.clone()).collect()
    }

    /// Selects, matches and filters.
    ///
    /// # Errors
    /// If no input has the metric.
    pub fn shape(&self, profile: Profile) -> Result<Profile, Error> {
        self.shape_for(profile, &FileType::new("", ""))
    }

    /// The same for one output, which may hold more labels, or functions as they were recorded.
    ///
    /// # Errors
    /// If no input has the metric.
    pub fn shape_for(&self, profile: Profile, output: &FileType) -> Result<Profile, Error> {
        self.shape_logged(profile, output, &mut JoinLog::default())
    }

    fn shape_logged(&self, profile: Profile, output: &FileType, log: &mut JoinLog) -> Result<Profile, Error> {
        let keeps_order = match self.as_asked(Self::orders_in(output)) {
            Orders::None => false,
            Orders::OfOnlyInput => profile.about.recordings.len() == 1,
            Orders::All => true,
        };
        let profile = if keeps_order { profile } else { transform::without_order(profile) };
        let mut profile = transform::select(profile, &self.shaping.select);
        if let Some(name) = &self.shaping.metric {
            profile.about.chosen = Some(profile.metrics[profile.metric_named(name)?].clone());
        }
        profile.about.shows_full_names |= self.shaping.full_names;
        profile.about.warnings.extend(contradiction(&profile));
        if !output.has(Feature::Unmatched) {
            profile = transform::highest_peaks(profile, &self.named_labels());
        }
        let profile = keep_labels(profile, |label| output.has(Feature::AllLabels) || self.keeps(label));
        // A profile that is stored is matched when it is read again, so it gets only the paths that were mapped.
        let infers = !self.shaping.full_paths && !output.has(Feature::Unmatched);
        let profile = transform::matched(self.folded(profile), &self.shaping.map_paths, infers, log);
        let profile = transform::renamed(profile, &self.renames, log);
        let profile = self.filters.apply(profile);
        let mut profile = transform::group_by(profile, &self.shaping.group_by);
        profile.about.warnings.extend(transform::unknown_labels(&profile, "split_by", &self.split_by));
        Ok(profile)
    }

    fn folded(&self, profile: Profile) -> Profile {
        if self.shaping.no_inline { transform::without_inlined(profile) } else { profile }
    }

    /// Whether [`shape_for`](Self::shape_for) gives two outputs the same profile, which they can then share.
    pub fn shapes_alike(a: &FileType, b: &FileType) -> bool {
        let features = [Feature::AllLabels, Feature::Unmatched, Feature::Order, Feature::Timeline];
        features.into_iter().all(|feature| a.has(feature) == b.has(feature))
    }

    /// A label that only selects is not kept: it would have a call graph's stacks estimated piece by piece.
    fn keeps(&self, label: &Label) -> bool {
        let mut named = self.reading.labels.iter().chain(&self.shaping.group_by).chain(&self.split_by);
        self.reading.all_labels || label.sticky || named.any(|key| **key == *label.key)
    }
}

impl Profile {
    /// Matches functions across checkouts, and applies the options. Every label that was read is kept.
    ///
    /// A profile that is to be stored as `json`, and merged with others later, should not be shaped.
    ///
    /// # Errors
    /// If an option is wrong, or no input has the metric.
    pub fn shape(self, options: &ShapeOptions) -> Result<Self, Error> {
        let reading = ReadOptions { all_labels: true, ..ReadOptions::default() };
        Pipeline::new(&reading, options)?.shape(self)
    }
}
