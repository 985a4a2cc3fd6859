//! The fields of `profile.proto` that the tables use, for systems on which pprof-rs does not compile.

use prost::Message;

#[derive(Clone, Message)]
pub(super) struct Profile {
    #[prost(message, repeated, tag = "1")]
    pub sample_type: Vec<ValueType>,
    #[prost(message, repeated, tag = "3")]
    pub mapping: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    pub location: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    pub function: Vec<Function>,
    #[prost(int64, tag = "9")]
    pub time_nanos: i64,
    #[prost(int64, tag = "10")]
    pub duration_nanos: i64,
    #[prost(message, optional, tag = "11")]
    pub period_type: Option<ValueType>,
    #[prost(int64, tag = "12")]
    pub period: i64,
    #[prost(int64, repeated, tag = "13")]
    pub comment: Vec<i64>,
    #[prost(int64, tag = "14")]
    pub default_sample_type: i64,
}

#[derive(Clone, Message)]
pub(super) struct ValueType {
    #[prost(int64, tag = "1")]
    pub ty: i64,
    #[prost(int64, tag = "2")]
    pub unit: i64,
}

#[derive(Clone, Message)]
pub(super) struct Sample {
    #[prost(uint64, repeated, tag = "1")]
    pub location_id: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    pub value: Vec<i64>,
    #[prost(message, repeated, tag = "3")]
    pub label: Vec<Label>,
}

#[derive(Clone, Message)]
pub(super) struct Label {
    #[prost(int64, tag = "1")]
    pub key: i64,
    #[prost(int64, tag = "2")]
    pub str: i64,
    #[prost(int64, tag = "3")]
    pub num: i64,
    #[prost(int64, tag = "4")]
    pub num_unit: i64,
}

#[derive(Clone, Message)]
pub(super) struct Mapping {
    #[prost(uint64, tag = "1")]
    pub id: u64,
    #[prost(uint64, tag = "2")]
    pub memory_start: u64,
    #[prost(uint64, tag = "3")]
    pub memory_limit: u64,
    #[prost(uint64, tag = "4")]
    pub file_offset: u64,
    #[prost(int64, tag = "5")]
    pub filename: i64,
    #[prost(int64, tag = "6")]
    pub build_id: i64,
    #[prost(bool, tag = "7")]
    pub has_functions: bool,
    #[prost(bool, tag = "8")]
    pub has_filenames: bool,
    #[prost(bool, tag = "9")]
    pub has_line_numbers: bool,
    #[prost(bool, tag = "10")]
    pub has_inline_frames: bool,
}

#[derive(Clone, Message)]
pub(super) struct Location {
    #[prost(uint64, tag = "1")]
    pub id: u64,
    #[prost(uint64, tag = "2")]
    pub mapping_id: u64,
    #[prost(uint64, tag = "3")]
    pub address: u64,
    #[prost(message, repeated, tag = "4")]
    pub line: Vec<Line>,
    #[prost(bool, tag = "5")]
    pub is_folded: bool,
}

#[derive(Clone, Message)]
pub(super) struct Line {
    #[prost(uint64, tag = "1")]
    pub function_id: u64,
    #[prost(int64, tag = "2")]
    pub line: i64,
}

#[derive(Clone, Message)]
pub(super) struct Function {
    #[prost(uint64, tag = "1")]
    pub id: u64,
    #[prost(int64, tag = "2")]
    pub name: i64,
    #[prost(int64, tag = "3")]
    pub system_name: i64,
    #[prost(int64, tag = "4")]
    pub filename: i64,
    #[prost(int64, tag = "5")]
    pub start_line: i64,
}

#[cfg(all(test, unix))]
mod tests {
    use prost::Message;

    /// The bytes of both messages that the writer encodes, from one set of types. Every field is set, and
    /// no two of a message have the same number, so a wrong tag or type changes the bytes.
    macro_rules! encoded {
        ($($module:ident)::+, $flag:expr) => {{
            use $($module)::+::{Function, Label, Line, Location, Mapping, Profile, Sample, ValueType};
            let mapping = Mapping {
                id: 1,
                memory_start: u64::MAX - 9,
                memory_limit: u64::MAX,
                file_offset: 4096,
                filename: -2,
                build_id: -3,
                has_functions: $flag == 0,
                has_filenames: $flag == 1,
                has_line_numbers: $flag == 2,
                has_inline_frames: $flag == 3,
            };
            let line = vec![Line { function_id: 4, line: -5 }, Line { function_id: 6, line: 7 }];
            let mut profile = Profile::default();
            profile.sample_type = vec![ValueType { ty: -8, unit: -9 }];
            profile.mapping = vec![mapping];
            profile.location = vec![Location { id: 10, mapping_id: 11, address: 1 << 63, line, is_folded: true }];
            profile.function = vec![Function { id: 12, name: -13, system_name: -14, filename: -15, start_line: -16 }];
            profile.time_nanos = i64::MIN;
            profile.duration_nanos = i64::MAX;
            profile.period_type = Some(ValueType { ty: 17, unit: 18 });
            profile.period = -19;
            profile.comment = vec![20, -21];
            profile.default_sample_type = -22;
            let label = vec![Label { key: -23, str: -24, num: -25, num_unit: -26 }];
            let sample = Sample { location_id: vec![27, 28], value: vec![-29, 30], label };
            (profile.encode_to_vec(), sample.encode_to_vec())
        }};
    }

    #[test]
    fn they_give_the_bytes_that_those_of_pprof_rs_give() {
        for flag in 0..4 {
            assert_eq!(encoded!(crate::formats::pprof::write::messages, flag), encoded!(pprof::protos, flag));
        }
    }
}
