//! Everything in a pprof profile but its samples.

use std::borrow::Cow;

#[cfg(unix)]
use pprof::protos;
use prost::Message;

use super::locations::Locations;
#[cfg(not(unix))]
use super::messages as protos;
use super::open_field;
use crate::formats::marks;
use crate::formats::writing::names;
use crate::ir::{Frame, Label, MetricId, Profile, Strings};

/// The number of the field `Profile.string_table`.
const STRING_TABLE: u32 = 6;

pub(super) struct Tables {
    /// The metrics that are written.
    pub metrics: Vec<MetricId>,
    /// Each group's labels, as fields of a sample.
    pub labels: Vec<Vec<u8>>,
    /// The strings that the labels refer to.
    strings: StringTable,
}

#[derive(Clone, Default)]
struct StringTable(Strings);

impl StringTable {
    fn index(&mut self, text: &str) -> i64 {
        self.0.intern(text).0.into()
    }
}

impl Tables {
    pub(super) fn new(profile: &Profile) -> Self {
        // The mark is the first string, and the strings come first, so that a file's first bytes show it.
        let mut strings = StringTable::default();
        strings.index("profconv");
        // Nothing refers to this one, so no viewer shows it, and pprof drops it when it rewrites the file.
        strings.index(&marks::holdings(profile));
        let mut labels = Vec::new();
        for group in &profile.groups {
            let label = group.labels.iter().map(|own| label(own, &mut strings)).collect();
            labels.push(protos::Sample { label, ..Default::default() }.encode_to_vec());
        }
        Self { metrics: profile.shown_metrics(), labels, strings }
    }

    pub(super) fn encode(&self, profile: &Profile, locations: &Locations) -> Vec<u8> {
        let mut strings = self.strings.clone();
        let mut tables = protos::Profile::default();
        for &metric in &self.metrics {
            tables.sample_type.push(protos::ValueType {
                ty: strings.index(&profile.metric_name(metric)),
                unit: strings.index(profile.metrics[metric].unit_name()),
            });
        }
        tables.default_sample_type = strings.index(&profile.metric_name(profile.default_metric()));
        // pprof merges or compares two profiles only if their periods are of one type.
        let timing = profile.timing();
        if let Some(period) = &timing.period {
            let ty = strings.index(&period.metric.name);
            let unit = strings.index(period.metric.unit_name());
            tables.period_type = Some(protos::ValueType { ty, unit });
            tables.period = period.value;
        }
        tables.time_nanos = timing.start_ns.unwrap_or(0);
        tables.duration_nanos = timing.duration_ns.unwrap_or(0);
        tables.comment.push(strings.index("profconv"));
        for mark in marks::of_stacks(profile) {
            tables.comment.push(strings.index(&mark));
        }
        tables.function = functions(profile, &mut strings);
        let mapping_ids = add_mappings(profile, &mut tables.mapping, &mut strings);
        for (id, frames) in locations.iter(profile) {
            tables.location.push(location(profile, id, &frames, &mapping_ids));
        }

        let mut bytes = Vec::new();
        for string in strings.0.iter() {
            open_field(STRING_TABLE, string.len(), &mut bytes);
            bytes.extend_from_slice(string.as_bytes());
        }
        bytes.extend(tables.encode_to_vec());
        bytes
    }
}

fn label(label: &Label, strings: &mut StringTable) -> protos::Label {
    let key = strings.index(&label.key);
    match (&label.unit, label.value.parse()) {
        (Some(unit), Ok(num)) => protos::Label { key, str: 0, num, num_unit: strings.index(unit) },
        _ => protos::Label { key, str: strings.index(&label.value), ..Default::default() },
    }
}

fn functions(profile: &Profile, strings: &mut StringTable) -> Vec<protos::Function> {
    // pprof groups by name alone, so every function needs a name of its own.
    let names = names::field_names(profile, |_| (), |name| Cow::Borrowed(name));
    let mut functions = Vec::with_capacity(names.len());
    for (id, name) in profile.function_ids().zip(names) {
        let function = profile.functions[id.index()];
        let system_name = profile.strings.get(function.system_name);
        functions.push(protos::Function {
            id: u64::from(id.0) + 1,
            name: strings.index(&name),
            // pprof takes a system name that equals the name for C++, and would blank `<module>`.
            system_name: strings.index(if system_name == name { "" } else { system_name }),
            filename: strings.index(profile.file(id)),
            start_line: function.line.into(),
        });
    }
    functions
}

/// `frames` come innermost first, and share their address.
fn location(profile: &Profile, id: u32, frames: &[Frame], mapping_ids: &[u64]) -> protos::Location {
    let line = |frame: &Frame| protos::Line {
        function_id: u64::from(frame.function.0) + 1,
        line: frame.line.into(),
    };
    let Frame { mapping, mut address, .. } = frames[0];
    if let Some(mapping) = mapping {
        // A frame has an offset in its binary, and a location an address in memory.
        let file_offset = profile.mappings[mapping.index()].file_offset;
        address = address.wrapping_sub(file_offset).wrapping_add(profile.starts[mapping.index()]);
    }
    protos::Location {
        id: id.into(),
        mapping_id: mapping_ids[mapping.map_or(profile.mappings.len(), |mapping| mapping.index())],
        address,
        line: frames.iter().map(line).collect(),
        is_folded: false,
    }
}

/// Adds the mappings. Returns the id of each, and then the one for frames that have no mapping.
fn add_mappings(
    profile: &Profile,
    mappings: &mut Vec<protos::Mapping>,
    strings: &mut StringTable,
) -> Vec<u64> {
    // Without `has_functions`, pprof would overwrite the names from whatever binary is at the path.
    let symbolized = protos::Mapping {
        has_functions: true,
        has_filenames: true,
        has_line_numbers: true,
        has_inline_frames: true,
        ..Default::default()
    };
    let is_library = |&index: &usize| {
        let path = profile.strings.get(profile.mappings[index].path);
        path.contains(".so") || path.starts_with('[')
    };
    // pprof takes the first mapping for the program.
    let mut order: Vec<usize> = (0..profile.mappings.len()).collect();
    order.sort_by_key(is_library);
    let unmapped_id = order.len() as u64 + 1;
    let mut ids = vec![unmapped_id; order.len() + 1];
    for (index, id) in order.into_iter().zip(1..) {
        let mapping = profile.mappings[index];
        let start = profile.starts[index];
        ids[index] = id;
        mappings.push(protos::Mapping {
            id,
            memory_start: start,
            memory_limit: start.saturating_add(mapping.size),
            file_offset: mapping.file_offset,
            filename: strings.index(profile.strings.get(mapping.path)),
            build_id: strings.index(profile.strings.get(mapping.build_id)),
            ..symbolized
        });
    }
    if profile.mappings.is_empty() || profile.frames.iter().any(|frame| frame.mapping.is_none()) {
        mappings.push(protos::Mapping { id: unmapped_id, ..symbolized });
    }
    ids
}
