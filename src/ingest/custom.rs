//! A profile from samples that a program has gathered itself.

use std::sync::Arc;

use crate::error::Error;
use crate::estimate::FrameInfo;
use crate::formats::reading::Digest;
use crate::formats::reading::symbols::binary_named;
use crate::ir::*;

/// Builds a [`Profile`] from samples, for a format that profconv does not read.
///
/// The result is one recording, and can be merged, shaped, compared and written like any other.
///
/// ```
/// use profconv::{FrameInfo, Metric, ProfileBuilder, Unit};
///
/// let mut builder = ProfileBuilder::new("queries", &[Metric::new("rows", Unit::Count)])?;
/// let stack = [FrameInfo::new("main", "app.py", 3), FrameInfo::new("query", "db.py", 40)];
/// builder.add_sample(&stack, &[("table", "orders")], &[120])?;
/// builder.add_sample(&stack, &[("table", "items")], &[30])?;
/// let profile = builder.finish()?;
/// assert_eq!(profile.total(profile.default_metric()), 150);
/// # Ok::<(), profconv::Error>(())
/// ```
#[derive(Debug)]
pub struct ProfileBuilder {
    name: String,
    builder: Builder,
    metrics: Vec<MetricId>,
    default_metric: Metric,
    counts_calls: bool,
    timing: Timing,
}

impl ProfileBuilder {
    /// Starts a recording that has these metrics. `name` stands for it in messages and in the account.
    ///
    /// # Errors
    /// If there is no metric, one is given twice, or there are more than the limit.
    pub fn new(name: &str, metrics: &[Metric]) -> Result<Self, Error> {
        let first = metrics.first().ok_or_else(|| Error::Option("a profile needs a metric".into()))?;
        let mut builder = Builder::default();
        let mut ids = Vec::new();
        for metric in metrics {
            let id = builder.declare(metric)?;
            if ids.contains(&id) {
                return Err(Error::Option(format!("the metric `{}` is given twice", metric.name)));
            }
            ids.push(id);
        }
        Ok(Self {
            name: name.into(),
            builder,
            metrics: ids,
            default_metric: first.clone(),
            counts_calls: metrics.iter().any(Metric::is_calls),
            timing: Timing::default(),
        })
    }

    /// Says when and how often the recording was taken.
    pub fn set_timing(&mut self, timing: Timing) {
        self.timing = timing;
    }

    /// Adds a stack with one value per metric, in base units. An empty stack becomes `[no stack]`.
    ///
    /// # Errors
    /// If there are more or fewer values than metrics.
    pub fn add_sample(
        &mut self,
        frames_root_first: &[FrameInfo],
        labels: &[(&str, &str)],
        values: &[i64],
    ) -> Result<(), Error> {
        if values.len() != self.metrics.len() {
            let values = values.len();
            let metrics = self.metrics.len();
            return Err(Error::Option(format!("a sample has {values} values for {metrics} metrics")));
        }
        let mut stack = StackId::ROOT;
        for frame in frames_root_first {
            let frame = self.frame(frame);
            stack = self.builder.push(stack, frame);
        }
        let labels = labels.iter().map(|(key, value)| Label::text(key, value)).collect();
        let group = self.builder.group(Group { labels, counted: self.counts_calls, ..Group::default() });
        for (&metric, &value) in self.metrics.iter().zip(values) {
            self.builder.add(group, stack, metric, value);
        }
        Ok(())
    }

    fn frame(&mut self, frame: &FrameInfo) -> FrameId {
        let builder = &mut self.builder;
        let function = builder.named(frame.function.as_bytes(), frame.file.as_bytes(), frame.first_line);
        let mapping = binary_named(builder, frame.binary);
        let FrameInfo { line, address, inlined, .. } = *frame;
        builder.frame(Frame { function, line, mapping, address, inlined })
    }

    /// The profile. As for a file, a clock named `wall` or `cpu` also gives it `time`.
    ///
    /// # Errors
    /// If a metric's values, without their signs, add up to more than 2^63 - 1.
    pub fn finish(mut self) -> Result<Profile, Error> {
        let committed = Builder::commit(&mut [&mut self.builder])?;
        let mut profile = self.builder.finish()?;
        // It has no bytes to be told by, so its name and its samples stand in.
        let mut digest = Digest::default();
        digest.update(self.name.as_bytes());
        for (_, stack, values) in profile.samples.iter() {
            digest
                .update(format!("{} {values:?}", profile.name(profile.frame_of(stack).function)).as_bytes());
        }
        let inner_path = self.name.clone().into();
        let entry = Entry { path: self.name.clone(), named: true, inner_path, ..Entry::default() };
        profile.about.account = Arc::new(Account { entries: vec![entry], ..Account::default() });
        profile.about.recordings = Arc::new(vec![Recording {
            path: self.name,
            identity: Identity { may_recur: committed.time_ns().is_none(), ..digest.finish() },
            time_ns: committed.time_ns(),
            metrics: committed.totals.into_keys().collect(),
            default_metric: Some(self.default_metric),
            timing: self.timing,
            ..Recording::default()
        }]);
        Ok(profile)
    }
}
