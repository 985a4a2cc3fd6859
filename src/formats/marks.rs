//! What outputs say of themselves in several formats. Readers look for these very words.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use itertools::Itertools;
use serde_json::json;

use crate::analysis::{estimated_figures, has_edges_with_less_than};
use crate::ir::{Clock, Detail, Estimated, Excerpt, Identity, MetricId, Profile, Recording};

/// The stacks are estimates.
pub(crate) const ESTIMATED: &str = "stacks are estimated from a call graph";
const ESTIMATED_OWN: &str = "some self costs are estimated";
const ESTIMATED_INCLUSIVE: &str = "some inclusive costs are estimated";
const ESTIMATED_EDGES: &str = "some costs of calls between functions are estimated";

/// What an output that holds a profile's stacks says of their estimates. `stacks` has samples only.
pub(crate) fn of_stack_estimates(stacks: &Profile) -> Vec<&'static str> {
    let estimated = estimated_figures(stacks);
    words([(estimated.any(), ESTIMATED), (estimated.own, ESTIMATED_OWN)])
}

/// The same, followed by how much of the time is of which clock, if there are several.
pub(crate) fn of_stacks(stacks: &Profile) -> Vec<String> {
    let estimates = of_stack_estimates(stacks).into_iter().map(String::from);
    estimates.chain(stacks.mixed_clocks()).collect()
}

/// What an output that holds a call graph says of its estimates.
pub(crate) fn of_graph(estimated: Estimated) -> Vec<&'static str> {
    let Estimated { own, inclusive, edges } = estimated;
    words([(own, ESTIMATED_OWN), (inclusive, ESTIMATED_INCLUSIVE), (edges, ESTIMATED_EDGES)])
}

/// The warning of a format that needs more of an edge than some input recorded.
pub(crate) fn guessed_edges_warning(profile: &Profile, needed: Detail) -> Option<String> {
    let warning = "this format needs costs per caller that the inputs did not record, so those are estimated";
    has_edges_with_less_than(profile, needed).then(|| warning.into())
}

fn words<const N: usize>(marks: [(bool, &'static str); N]) -> Vec<&'static str> {
    marks.into_iter().filter(|&(applies, _)| applies).map(|(_, words)| words).collect()
}

/// What a text with any of these marks in it says is estimated.
pub(crate) fn estimated_in(text: &[u8]) -> Estimated {
    let has = |words: &str| memchr::memmem::find(text, words.as_bytes()).is_some();
    Estimated {
        own: has(ESTIMATED_OWN),
        inclusive: has(ESTIMATED) || has(ESTIMATED_INCLUSIVE),
        edges: has(ESTIMATED_EDGES),
    }
}

/// What an output says whose stacks are all in the order of time. In any other, their order means nothing.
pub(crate) const IN_TIME_ORDER: &str = "profconv-in-time-order";

pub(crate) fn of_order(profile: &Profile) -> &'static str {
    let is_known = profile.about.recordings.iter().all(|recording| recording.order.is_some());
    let is_kept = profile.groups.iter().any(|group| group.place.is_some());
    if is_known && is_kept { IN_TIME_ORDER } else { "by weight" }
}

/// What a JSON format with one metric says of itself, as members of an object.
pub(crate) fn json_members(stacks: &Profile, metric: MetricId) -> String {
    let metric = &stacks.metrics[metric];
    let holds = json!(format!("{}:{}", metric.name, metric.unit_name()));
    let order = of_order(stacks);
    let notes = json!(of_stacks(stacks).join("; "));
    let made_from = holdings(stacks);
    format!(
        r#""exporter":"profconv","holds":{holds},"order":"{order}","notes":{notes},"madeFrom":"{made_from}""#
    )
}

/// How the list of an output's recordings starts and ends. It must start in the file's first 64 KiB.
pub(crate) const HOLDINGS_START: &str = "profconv-holds/";
pub(crate) const HOLDINGS_END: u8 = b'/';
/// A sign after the start says what the output's `time` measures, unless that is wall time.
const CLOCK_SIGNS: [(Clock, &str); 2] = [(Clock::Cpu, "!"), (Clock::Mixed, "*")];
/// More would exceed the limit on a line. Such an output is then judged by its figures.
const MOST_HOLDINGS: usize = 1_000_000;

/// The recordings that a profile holds, as one word that needs no escapes in any format.
///
/// `profconv-holds/:1c291ca3-HASH,~9be3e0a3.5f1d2c70-HASH/` lists two whole recordings, each by its
/// [`Identity`]: a `~` if it may recur, its fingerprint, perhaps its ending, and its hash. Before the colon stand
/// the conditions that they meet, as JSON in base64, and lists with other conditions follow after a `+`. Paths are
/// no part of it, so that an output's bytes do not depend on where its inputs were.
pub fn holdings(profile: &Profile) -> String {
    let mut excerpts: Vec<Excerpt> = profile.about.recordings.iter().flat_map(Recording::excerpts).collect();
    if excerpts.len() > MOST_HOLDINGS {
        excerpts.clear();
    }
    excerpts.sort();
    let list = |alike: &[Excerpt]| {
        let conditions = match &alike[0].conditions[..] {
            [] => String::new(),
            conditions => URL_SAFE_NO_PAD.encode(json!(conditions).to_string()),
        };
        format!("{conditions}:{}", alike.iter().map(|excerpt| spelled(excerpt.identity)).format(","))
    };
    let lists: Vec<String> = excerpts.chunk_by(|a, b| a.conditions == b.conditions).map(list).collect();
    let has_own_time = profile.shown_metrics().into_iter().any(|metric| profile.metrics[metric].is_time());
    let clock = profile.clock().filter(|_| has_own_time);
    let sign = CLOCK_SIGNS.iter().find(|(signed, _)| Some(*signed) == clock).map_or("", |(_, sign)| sign);
    format!("{HOLDINGS_START}{sign}{}{}", lists.join("+"), char::from(HOLDINGS_END))
}

/// The clock that the list in a text states, if it states one.
pub(crate) fn clock_in(text: &[u8]) -> Option<Clock> {
    let has = |sign: &str| memchr::memmem::find(text, format!("{HOLDINGS_START}{sign}").as_bytes()).is_some();
    CLOCK_SIGNS.into_iter().find(|(_, sign)| has(sign)).map(|(clock, _)| clock)
}

fn spelled(identity: Identity) -> String {
    let recurs = if identity.may_recur { "~" } else { "" };
    let ending = identity.ending.map_or(String::new(), |ending| format!(".{ending:08x}"));
    let hash = identity.hash.map_or(String::new(), |hash| format!("-{}", String::from(hash)));
    format!("{recurs}{:08x}{ending}{hash}", identity.fingerprint)
}

fn parse_identity(text: &str) -> Option<Identity> {
    let hex = |digits| u32::from_str_radix(digits, 16).ok();
    let mut identity = Identity { may_recur: text.starts_with('~'), ..Identity::default() };
    let mut text = text.trim_start_matches('~');
    if let Some((front, hash)) = text.split_once('-') {
        identity.hash = Some(hash.to_owned().try_into().ok()?);
        text = front;
    }
    if let Some((front, ending)) = text.split_once('.') {
        identity.ending = Some(hex(ending)?);
        text = front;
    }
    identity.fingerprint = hex(text)?;
    Some(identity)
}

/// The recordings that the text between the start and the end of such a word lists; none if it is garbled.
pub(crate) fn parse_holdings(text: &[u8]) -> Option<Vec<Excerpt>> {
    /// Every excerpt has a copy of its conditions, so a file must not make those long and many.
    const MOST_BYTES: usize = 256 << 20;
    let mut excerpts = Vec::new();
    let mut bytes = 0;
    for list in std::str::from_utf8(text).ok()?.trim_start_matches(['!', '*']).split('+') {
        let (encoded, identities) = list.split_once(':')?;
        let conditions: Vec<_> = match encoded {
            "" => Vec::new(),
            _ => serde_json::from_slice(&URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()?,
        };
        for identity in identities.split(',') {
            bytes += size_of::<Excerpt>() + 8 * encoded.len();
            if bytes > MOST_BYTES {
                return None;
            }
            excerpts.push(Excerpt { conditions: conditions.clone(), identity: parse_identity(identity)? });
        }
    }
    Some(excerpts)
}

/// What is appended to a name that only its system name tells from another: ` [_Z4loadi]`. A Java method's
/// system name is its name and its descriptor, so the descriptor is enough: ` (J)V`.
pub(crate) fn system_name_suffix(name: &str, system_name: &str) -> String {
    match system_name.strip_prefix(name) {
        Some(descriptor) if descriptor.starts_with('(') => format!(" {descriptor}"),
        _ => format!(" [{system_name}]"),
    }
}
