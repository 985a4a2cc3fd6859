//! Every fixture, cut short and with bytes flipped: never a panic, and never more than the whole file.

use profconv::{Profile, ShapeOptions, Status};

use crate::support::*;

fn unpacked() -> Vec<(String, Vec<u8>)> {
    let mut all = fixtures(&ALL_FOLDERS);
    for (name, bytes) in all.clone() {
        let plain = without_compression(&bytes);
        if plain != bytes {
            all.push((name + " unpacked", plain));
        }
    }
    all.push(("stored".into(), fixture("stored/version-1.profconv.json")));
    all.push(("packed text".into(), gzip(&fixture("austin/memory.austin"))));
    all
}

fn total(profile: &Profile, metric: &profconv::Metric) -> i64 {
    profile.metrics().iter().position(|known| known == metric).map_or(0, |place| total_of(profile, place))
}

#[test]
fn a_cut_file_never_yields_more_than_the_whole() {
    for (name, bytes) in unpacked() {
        let whole = read(&bytes);
        assert_eq!(whole.account().count(Status::Read), 1, "{name}");
        for length in
            (0..bytes.len()).step_by(bytes.len() / 150 + 1).chain(bytes.len().saturating_sub(40)..bytes.len())
        {
            let cut = read(&bytes[..length]);
            // What was live at a cut, or at the peak before it, may have been freed later.
            let is_live = |name: &str| name.starts_with("leaked_") || name == "peak_objects";
            for metric in cut.metrics().iter().filter(|metric| !is_live(&metric.name)) {
                assert!(
                    total(&cut, metric).abs() <= total(&whole, metric).abs(),
                    "{name} cut at {length}: {} {:?}",
                    metric.name,
                    cut.account()
                );
            }
        }
    }
}

#[test]
fn flipped_bytes_give_a_message_or_a_consistent_profile() {
    let mut state = 1u64;
    let mut random = |below: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % below
    };
    for (name, bytes) in unpacked() {
        for round in 0..60 {
            let mut flipped = bytes.clone();
            for _ in 0..=round % 3 {
                flipped[random(bytes.len())] ^= 1 << random(8);
            }
            let profile = read(&flipped).shape(&ShapeOptions::default()).unwrap();
            let entry = &profile.account().entries[0];
            assert!(entry.status == Status::Read || !entry.messages.is_empty(), "{name} {round}");
            assert_eq!(
                profile.samples().map(|sample| sample.values()[0]).sum::<i64>(),
                total_of(&profile, 0),
                "{name} {round}"
            );
            write(&profile, ["callgrind", "pprof", "table", "pstats"][round % 4]);
        }
    }
}
