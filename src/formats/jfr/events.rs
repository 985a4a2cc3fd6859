//! A chunk's events, added up by the keys of their stacks and labels.

use super::chunk::{HEADER_BYTES, Header};
use super::constants::{Constants, Value};
use super::first_weights::{FirstWeights, Reading};
use super::metadata::{Class, Encoding, event, integer};
use crate::formats::reading::binary::Bytes;
use crate::ir::{Interner, Map};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Execution,
    /// Datadog's, which can stand for several.
    WeightedExecution,
    CpuTime,
    CpuTimeLost,
    WallClock,
    NativeMethod,
    /// An allocation in a new thread-local buffer, or outside of one.
    Tlab,
    AllocationSample,
    MonitorEnter,
    Park,
    LiveObject,
    Malloc,
    NativeLock,
    /// What a thread has allocated so far.
    AllocationTotal,
    /// The recorder dropped a buffer of any events.
    DataLoss,
}

impl Kind {
    fn of(event_name: &str) -> Option<Self> {
        Some(match event_name {
            "jdk.ExecutionSample" => Self::Execution,
            "jdk.CPUTimeSample" => Self::CpuTime,
            "jdk.CPUTimeSamplesLost" => Self::CpuTimeLost,
            "datadog.ExecutionSample" => Self::WeightedExecution,
            "profiler.WallClockSample" | "datadog.MethodSample" => Self::WallClock,
            "jdk.NativeMethodSample" => Self::NativeMethod,
            "jdk.ObjectAllocationInNewTLAB" | "jdk.ObjectAllocationOutsideTLAB" | "datadog.ObjectSample" => {
                Self::Tlab
            }
            "jdk.ObjectAllocationSample" => Self::AllocationSample,
            "jdk.JavaMonitorEnter" => Self::MonitorEnter,
            "jdk.ThreadPark" => Self::Park,
            "profiler.LiveObject" | "datadog.HeapLiveObject" => Self::LiveObject,
            "profiler.Malloc" => Self::Malloc,
            "profiler.NativeLock" => Self::NativeLock,
            "jdk.ThreadAllocationStatistics" => Self::AllocationTotal,
            "jdk.DataLoss" => Self::DataLoss,
            _ => return None,
        })
    }
}

/// Labels multiply the sums, so those that nobody asked for are not read.
#[derive(Clone, Copy)]
pub(super) struct WantedLabels {
    pub thread: bool,
    pub class: bool,
    pub time: bool,
}

/// What a field means.
#[derive(Clone, Copy)]
enum Role {
    Stack,
    Thread,
    Class,
    State,
    Amount,
    /// The amount, unless that is 0.
    ObjectSize,
    /// A `float`: how many objects one stands for.
    Scale,
    Ticks,
    Time,
}

impl Role {
    fn of(kind: Kind, field_name: &str, wanted: WantedLabels) -> Option<Self> {
        Some(match (kind, field_name) {
            (_, "stackTrace") => Self::Stack,
            (Kind::AllocationSample, "eventThread") | (Kind::AllocationTotal, "thread") => Self::Thread,
            (Kind::AllocationSample | Kind::AllocationTotal, "startTime") => Self::Time,
            (_, "startTime") if wanted.time => Self::Time,
            (_, "sampledThread" | "eventThread") if wanted.thread => Self::Thread,
            (_, "objectClass" | "monitorClass" | "parkedClass") if wanted.class => Self::Class,
            (_, "state") => Self::State,
            (Kind::Tlab | Kind::LiveObject, "weight") => Self::Scale,
            (_, "samples" | "tlabSize" | "weight" | "lostSamples" | "allocated") => Self::Amount,
            (_, "allocationSize" | "size") => Self::ObjectSize,
            (Kind::CpuTime, "samplingPeriod")
            | (Kind::MonitorEnter | Kind::Park | Kind::NativeLock, "duration") => Self::Ticks,
            _ => return None,
        })
    }
}

/// A kind of event, and keys into the pools.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub stack: Option<u64>,
    pub kind: Kind,
    pub thread: Option<u64>,
    pub class: Option<u64>,
    pub state: Option<u64>,
    /// In ticks, if a log needs it. Otherwise 0.
    pub time: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub events: i64,
    /// Bytes, nanoseconds or samples, by the kind of event. No chunk can make it overflow.
    pub amount: i128,
}

/// A `jdk.ActiveSetting`.
pub(super) struct Setting {
    pub time: u64,
    /// The type of event that it is for.
    pub class_id: u64,
    pub name: String,
    pub value: String,
}

/// How to read one type of event.
struct Layout<'a> {
    kind: Kind,
    class: &'a Class,
    roles: Vec<Option<Role>>,
    header: &'a Header,
    wanted: WantedLabels,
}

#[derive(Default)]
pub(super) struct Events {
    keys: Interner<Key>,
    /// One for each key.
    tallies: Vec<Tally>,
    pub first_weights: FirstWeights,
    pub settings: Vec<Setting>,
    pub damage: Option<&'static str>,
}

impl Events {
    pub(super) fn read(constants: &Constants, header: &Header, wanted: WantedLabels) -> Self {
        let metadata = &constants.metadata;
        let mut layouts = Map::default();
        for class in &metadata.classes {
            if let Some(kind) = Kind::of(&class.name) {
                let roles = class.fields.iter().map(|field| Role::of(kind, &field.name, wanted)).collect();
                layouts.insert(class.id, Layout { kind, class, roles, header, wanted });
            }
        }
        let setting_class = metadata.by_name.get("jdk.ActiveSetting").map(|&place| &metadata.classes[place]);

        let mut events = Self::default();
        let mut bytes = Bytes::new(&constants.chunk[HEADER_BYTES..], true);
        while !bytes.rest.is_empty() {
            let Some((id, fields)) = event(&mut bytes) else {
                events.damage = Some("an event has an impossible size, so the rest of its chunk is lost");
                break;
            };
            if let Some(layout) = layouts.get(&id) {
                if events.count(layout, fields, constants).is_none() {
                    events.damage = Some("an event is shorter than its fields, and is left out");
                }
            } else if let Some(class) = setting_class.filter(|class| class.id == id) {
                events.settings.extend(Setting::parse(class, fields, constants));
            }
        }
        events
    }

    #[inline]
    fn count(&mut self, layout: &Layout, mut bytes: Bytes, constants: &Constants) -> Option<()> {
        let Layout { header, wanted, .. } = *layout;
        let mut key = Key { stack: None, kind: layout.kind, thread: None, class: None, state: None, time: 0 };
        let mut amount = 0;
        let mut object_size = 0;
        let mut scale = None;
        let mut time = 0;
        for (field, role) in layout.class.fields.iter().zip(&layout.roles) {
            if let (Some(Role::Scale), Encoding::Raw(4)) = (role, field.encoding) {
                scale = Some(f32::from_bits(bytes.u32()?));
                continue;
            }
            let Some(role) = role.filter(|_| field.is_one_integer()) else {
                constants.metadata.skip_field(field, &mut bytes, 1)?;
                continue;
            };
            let value = integer(&mut bytes)?;
            match role {
                Role::Stack => key.stack = Some(value),
                Role::Thread => key.thread = Some(value),
                Role::Class => key.class = Some(value),
                Role::State => key.state = Some(value),
                Role::Amount => amount = i128::from(value as i64),
                Role::ObjectSize => object_size = i128::from(value as i64),
                Role::Scale => scale = Some(value as f32),
                Role::Time => time = value,
                Role::Ticks => {
                    amount = i128::from(value as i64) * 1_000_000_000 / i128::from(header.ticks_per_second);
                }
            }
        }
        if let Some(scale) = scale {
            amount = i128::from((object_size as f64 * f64::from(scale)).round() as i64);
        }
        let thread = key.thread.unwrap_or(0);
        key.thread = key.thread.filter(|_| wanted.thread);
        key.time = if wanted.time { time } else { 0 };
        let reading = Reading { time, bytes: amount };
        if key.kind == Kind::AllocationTotal {
            self.first_weights.add_total(thread, reading, header.middle_ticks());
            return Some(());
        }
        let number = self.keys.intern(key) as usize;
        if key.kind == Kind::AllocationSample {
            self.first_weights.add_sample(thread, number, reading);
        }
        self.tallies.resize(self.keys.len(), Tally::default());
        let tally = &mut self.tallies[number];
        tally.events += 1;
        tally.amount += if amount == 0 { object_size } else { amount };
        Some(())
    }

    /// The sums and their numbers, without those that measure the same as others.
    pub(super) fn counted(&self) -> impl Iterator<Item = (usize, (&Key, &Tally))> {
        let has = |kind| self.keys.iter().any(|key| key.kind == kind);
        let better_and_worse = [(Kind::CpuTime, Kind::Execution), (Kind::Tlab, Kind::AllocationSample)];
        let left_out = better_and_worse.map(|(better, worse)| has(better).then_some(worse));
        let sums = self.keys.iter().zip(&self.tallies).enumerate();
        sums.filter(move |(_, (key, _))| !left_out.contains(&Some(key.kind)))
    }
}

impl Setting {
    fn parse(class: &Class, fields: Bytes, constants: &Constants) -> Option<Self> {
        let event = Value { constants, encoding: class.encoding, bytes: fields };
        Some(Self {
            time: integer(&mut event.field("startTime")?.bytes)?,
            class_id: integer(&mut event.field("id")?.bytes)?,
            name: event.field("name")?.text()?.into(),
            value: event.field("value")?.text().unwrap_or_default().into(),
        })
    }
}
