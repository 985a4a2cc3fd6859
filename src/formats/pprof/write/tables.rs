//! Everything in a pprof profile but its samples.

use std::borrow::Cow;

use pprof::protos::{self, Message};

use crate::formats::marks::ESTIMATED;
use crate::formats::writing::names;
use crate::ir::{Frame, Interner, Label, Profile, Strings, Trie};

/// A location is a frame and the frames inlined into it.
pub(super) struct Locations {
    /// Keyed by frames, outermost first.
    chains: Trie,
    /// Each chain's id; 0 for one that is only the start of others.
    ids: Vec<u32>,
    /// Each stack's leaf chain, and the stack above that.
    of_stack: Vec<(u32, u32)>,
}

impl Locations {
    pub(super) fn new(profile: &Profile) -> Self {
        let mut chains = Trie::default();
        let alone: Vec<u32> = (0..profile.frames.len() as u32).map(|frame| chains.child(0, frame)).collect();
        // Frames are at one address if they have the same number here.
        let mut addresses = Interner::default();
        let has_inlined = profile.frames.iter().any(|frame| frame.inlined);
        let of_frame: Vec<(u32, bool)> = (profile.frames.iter())
            .map(|frame| {
                (
                    if has_inlined { addresses.intern((frame.mapping, frame.address)) } else { 0 },
                    frame.inlined,
                )
            })
            .collect();
        let (mut of_stack, mut ids) = (Vec::with_capacity(profile.stacks.len()), vec![0; chains.len()]);
        of_stack.push((0, 0));
        for stack in profile.stacks.iter().skip(1) {
            let (chain, above) = of_stack[stack.parent.index()];
            let (address, is_inlined) = of_frame[stack.frame.index()];
            if is_inlined && chain != 0 && address == of_frame[chains.key(chain) as usize].0 {
                of_stack.push((chains.child(chain, stack.frame.0), above));
                ids.resize(chains.len(), 0);
            } else {
                of_stack.push((alone[stack.frame.index()], stack.parent.0));
                ids[chain as usize] = 1;
            }
        }
        profile.samples.keys.iter().for_each(|(_, stack)| ids[of_stack[stack.index()].0 as usize] = 1);
        ids[0] = 0;
        ids.iter_mut().filter(|id| **id != 0).zip(1..).for_each(|(id, number)| *id = number);
        Self { chains, ids, of_stack }
    }

    #[inline]
    pub(super) fn id(&self, stack: u32) -> u32 {
        self.ids[self.of_stack[stack as usize].0 as usize]
    }

    #[inline]
    pub(super) fn above(&self, stack: u32) -> u32 {
        self.of_stack[stack as usize].1
    }
}

pub(super) struct Tables {
    /// The metrics that are written.
    pub metrics: Vec<usize>,
    /// Each group's labels, as fields of a sample.
    pub labels: Vec<Vec<u8>>,
    strings: Strings,
}

impl Tables {
    pub(super) fn new(profile: &Profile) -> Self {
        // The mark is the first string, and the strings come first, so that a file's first bytes show it.
        let mut strings = Strings::default();
        strings.intern("profconv");
        let mut text = |text: &str| i64::from(strings.intern(text).0);
        let mut label = |Label { key, value, unit, .. }: &Label| match unit.as_ref().zip(value.parse().ok()) {
            Some((unit, num)) => protos::Label { key: text(key), str: 0, num, num_unit: text(unit) },
            None => protos::Label { key: text(key), str: text(value), ..Default::default() },
        };
        let sample = |group: &crate::ir::Group| protos::Sample {
            label: group.labels.iter().map(&mut label).collect(),
            ..Default::default()
        };
        let labels = profile.groups.iter().map(sample).map(|sample| sample.encode_to_vec()).collect();
        Self { metrics: profile.shown_metrics(), labels, strings }
    }

    pub(super) fn encode(&self, profile: &Profile, locations: &Locations) -> Vec<u8> {
        let mut strings = self.strings.clone();
        let mut text = |text: &str| i64::from(strings.intern(text).0);
        let mut tables = protos::Profile::default();
        for &metric in &self.metrics {
            tables.sample_type.push(protos::ValueType {
                ty: text(&profile.metric_name(metric)),
                unit: text(profile.metrics[metric].unit_name()),
            });
        }
        tables.default_sample_type = text(&profile.metric_name(profile.default_metric()));
        tables.comment = ["profconv"]
            .into_iter()
            .chain(profile.is_estimated().then_some(ESTIMATED))
            .map(&mut text)
            .collect();

        // pprof groups by name alone. It also takes a system name that equals the name for C++, and blanks `<module>`.
        for (id, name) in
            profile.function_ids().zip(names::field_names(profile, |_| (), |name| Cow::Borrowed(name)))
        {
            let function = profile.functions[id.index()];
            let system_name =
                Some(profile.strings.get(function.system_name)).filter(|system_name| *system_name != name);
            tables.function.push(protos::Function {
                id: u64::from(id.0) + 1,
                name: text(&name),
                system_name: text(system_name.unwrap_or("")),
                filename: text(profile.file(id)),
                start_line: function.line.into(),
            });
        }
        let mapping_ids = add_mappings(profile, &mut tables, &mut text);
        for (chain, &id) in locations.ids.iter().enumerate().filter(|(_, id)| **id != 0) {
            let links = std::iter::successors(Some(chain as u32), |&link| {
                Some(locations.chains.parent(link)).filter(|&link| link != 0)
            });
            let frames = links.map(|link| profile.frames[locations.chains.key(link) as usize]);
            let line = frames
                .map(|frame| protos::Line {
                    function_id: u64::from(frame.function.0) + 1,
                    line: frame.line.into(),
                })
                .collect();
            let Frame { mapping, address, .. } = profile.frames[locations.chains.key(chain as u32) as usize];
            let shift = mapping.map_or(0, |id| {
                profile.starts[id.index()].wrapping_sub(profile.mappings[id.index()].file_offset)
            });
            let mapping_id = mapping_ids[mapping.map_or(profile.mappings.len(), |id| id.index())];
            tables.location.push(protos::Location {
                id: id.into(),
                mapping_id,
                address: address.wrapping_add(shift),
                line,
                is_folded: false,
            });
        }

        let mut bytes = Vec::new();
        for string in strings.iter() {
            bytes.push(6 << 3 | 2);
            prost::encoding::encode_varint(string.len() as u64, &mut bytes);
            bytes.extend_from_slice(string.as_bytes());
        }
        bytes.extend(tables.encode_to_vec());
        bytes
    }
}

/// Adds the mappings, and returns the id of each and then that of frames which have none.
/// Without `has_functions`, pprof would overwrite the names from whatever binary is at the path.
fn add_mappings(
    profile: &Profile,
    tables: &mut protos::Profile,
    text: &mut impl FnMut(&str) -> i64,
) -> Vec<u64> {
    let named = protos::Mapping {
        has_functions: true,
        has_filenames: true,
        has_line_numbers: true,
        has_inline_frames: true,
        ..Default::default()
    };
    let mut order: Vec<usize> = (0..profile.mappings.len()).collect();
    // pprof takes the first for the program.
    order.sort_by_key(|&id| {
        Some(profile.strings.get(profile.mappings[id].path))
            .filter(|path| path.contains(".so") || path.starts_with('['))
            .is_some()
    });
    let mut ids = vec![order.len() as u64 + 1; order.len() + 1];
    for (old, id) in order.into_iter().zip(1..) {
        let (mapping, start) = (profile.mappings[old], profile.starts[old]);
        ids[old] = id;
        tables.mapping.push(protos::Mapping {
            id,
            memory_start: start,
            memory_limit: start.saturating_add(mapping.size),
            file_offset: mapping.file_offset,
            filename: text(profile.strings.get(mapping.path)),
            build_id: text(profile.strings.get(mapping.build_id)),
            ..named
        });
    }
    if profile.mappings.is_empty() || profile.frames.iter().any(|frame| frame.mapping.is_none()) {
        tables.mapping.push(protos::Mapping { id: ids[profile.mappings.len()], ..named });
    }
    ids
}
