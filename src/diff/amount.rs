//! An amount of cost as a user writes it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

use crate::error::Error;
use crate::ir::{Metric, Unit};

/// A time, a size or a count: `5ms`, `1.5 MiB`, `200`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Amount {
    /// In the base unit.
    value: f64,
    unit: Unit,
}

impl Amount {
    /// Whether its unit shows that it is meant for another metric. A bare number may just lack its unit.
    pub(super) fn is_for_other_than(self, metric: &Metric) -> bool {
        self.unit != Unit::Count && self.unit != metric.unit
    }

    /// Its value in a metric's unit. A bare number is a count, or of a file's own unit, unless it is 0.
    pub(super) fn of(self, metric: &Metric) -> Result<f64, Error> {
        let is_of_own_unit = (self.unit, metric.unit) == (Unit::Count, Unit::Other);
        if self.value == 0.0 || self.unit == metric.unit || is_of_own_unit {
            return Ok(self.value);
        }
        let unit = metric.unit_name();
        Err(Error::Option(format!("{self} is no amount of {}, whose unit is {unit}", metric.name)))
    }
}

impl FromStr for Amount {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let number = number.trim().parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
        match number.zip(Unit::parse(if unit.is_empty() { "count" } else { unit })) {
            Some((number, (unit, factor))) => Ok(Self { value: number * factor as f64, unit }),
            None => Err(Error::Option(format!("`{text}` is no amount, such as 5ms, 2MiB or 200"))),
        }
    }
}

/// Exact, so that it can be read again.
impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.unit {
            Unit::Nanoseconds => write!(f, "{}ms", self.value / 1e6),
            Unit::Bytes => write!(f, "{}B", self.value),
            _ => write!(f, "{}", self.value),
        }
    }
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text,
            number => number.to_string(),
        };
        text.parse().map_err(de::Error::custom)
    }
}
