//! One event. Its `args` can hold anything, so they are parsed again for the few events that need them.

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny};
use serde_json::value::RawValue;

use crate::formats::reading::json::{self, Text};
use crate::formats::reading::text::{integer, line_number, name_and_place, split_last};
use crate::ir::{Builder, FrameId};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Event<'a> {
    ph: Option<Text<'a>>,
    name: Option<Text<'a>>,
    cat: Option<Text<'a>>,
    pub pid: Scalar<'a>,
    pub tid: Scalar<'a>,
    pub id: Scalar<'a>,
    pub ts: Scalar<'a>,
    pub dur: Option<Scalar<'a>>,
    /// A sample's stack frame.
    pub sf: Scalar<'a>,
}

/// A number as it is written, or a string without its quotes; empty if it is absent. Ids can be either, and times have
/// more digits than an `f64`. A tool that holds all numbers as floats saves the id 3 as `3.0`, which is 3 here too.
#[derive(Clone, Copy, Default)]
pub(super) struct Scalar<'a>(pub &'a str);

impl<'de: 'a, 'a> Deserialize<'de> for Scalar<'a> {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Option::<&RawValue>::deserialize(deserializer)?.map_or("", RawValue::get);
        let of_string = text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
        Ok(Self(of_string.or_else(|| text.strip_suffix(".0")).unwrap_or(text)))
    }
}

impl Event<'_> {
    pub(super) fn phase(&self) -> &[u8] {
        json::bytes(&self.ph)
    }

    pub(super) fn name(&self) -> &[u8] {
        match json::bytes(&self.name) {
            b"" => b"(anonymous)",
            name => name,
        }
    }

    pub(super) fn category(&self) -> &[u8] {
        json::bytes(&self.cat)
    }

    /// Whether it starts or ends the time that clang 19 and later spend in a header. Such spans need not nest, so
    /// clang calls them async. It writes each end directly after its start.
    pub(super) fn is_clang_source(&self) -> bool {
        self.category() == b"Source" && self.name() == b"Source" && self.id.0 == "0"
    }

    /// Whether it only repeats other spans: clang's totals, PyTorch's one span over all, Bazel's critical path.
    #[inline]
    pub(super) fn is_summary(&self, text: &[u8]) -> bool {
        match self.category() {
            b"Trace" if self.pid.0 == "Spans" => true,
            b"critical path component" => true,
            _ => self.name().starts_with(b"Total ") && Arguments::of(text).average.is_some(),
        }
    }
}

/// The `args` in an event's text. They may be absent or `null`.
pub(super) fn arguments<'a, T: Default + Deserialize<'a>>(event: &'a [u8]) -> serde_json::Result<T> {
    #[derive(Deserialize)]
    struct Holder<T> {
        args: Option<T>,
    }
    Ok(serde_json::from_slice::<Holder<T>>(event)?.args.unwrap_or_default())
}

/// The `args` of other events than those with samples.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Arguments<'a> {
    /// A thread's.
    pub name: Option<Text<'a>>,
    /// A frame's of py-spy.
    filename: Option<Text<'a>>,
    line: Scalar<'a>,
    /// Only clang's totals have this.
    #[serde(rename = "avg ms")]
    average: Option<IgnoredAny>,
}

impl<'a> Arguments<'a> {
    /// None, if they have another shape.
    pub(super) fn of(event: &'a [u8]) -> Self {
        arguments(event).unwrap_or_default()
    }

    pub(super) fn py_spy_frame(&self, name: &[u8], builder: &mut Builder) -> FrameId {
        let line: f64 = self.line.0.parse().unwrap_or(0.0);
        builder.frame_at(name, json::bytes(&self.filename), line_number(line as i64))
    }
}

/// `NAME (FILE:FIRST LINE)`, or for a C function the name alone.
pub(super) fn viztracer_frame(text: &[u8], builder: &mut Builder) -> FrameId {
    let (name, file, first_line) = name_and_place(text).unwrap_or((text, b"", 0));
    let function = builder.named(name, file, first_line);
    builder.entry_frame(function)
}

impl Scalar<'_> {
    /// Decimal microseconds as the nearest number of nanoseconds, without passing through an `f64`.
    #[inline]
    pub(super) fn nanoseconds(self) -> Option<i64> {
        let text = self.0.as_bytes();
        let (sign, text) = text.strip_prefix(b"-").map_or((1, text), |digits| (-1, digits));
        let (mantissa, exponent) = match text.iter().position(|byte| matches!(byte, b'e' | b'E')) {
            Some(at) => (&text[..at], integer(text[at + 1..].strip_prefix(b"+").unwrap_or(&text[at + 1..]))?),
            None => (text, 0),
        };
        let (whole, fraction) = split_last(mantissa, b'.').unwrap_or((mantissa, b""));
        whole.first()?;
        // So many digits stand before the point once the unit is nanoseconds.
        let length = whole.len() as i64 + 3 + exponent.clamp(-400, 400);
        let mut digits = whole.iter().chain(fraction).map(|&digit| char::from(digit).to_digit(10));
        let mut value: i64 = 0;
        for _ in 0..length {
            value = value.checked_mul(10)?.checked_add(digits.next().unwrap_or(Some(0))?.into())?;
        }
        let rounds_up = length >= 0 && digits.next().unwrap_or(Some(0))? >= 5;
        Some(sign * value.checked_add(rounds_up.into())?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_keep_every_nanosecond() {
        for (text, expected) in [
            ("1760000000000010.001", Some(1_760_000_000_000_010_001)),
            ("0.0005", Some(1)),
            ("-2.0004", Some(-2000)),
            ("4e1", Some(40_000)),
            ("1.5E+3", Some(1_500_000)),
            ("7e-4", Some(1)),
            ("7e-5", Some(0)),
            ("1e16", None),
            ("soon", None),
            ("", None),
        ] {
            assert_eq!(Scalar(text).nanoseconds(), expected, "{text}");
        }
    }
}
