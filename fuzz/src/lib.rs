//! What every fuzz target does with its bytes.

use profconv::{ReadOptions, Registry, ShapeOptions, WriteOptions};

/// Reads the bytes as a format, or by detection. What can be read is shaped and written, with the
/// options and the output format picked by its length, and must have kept its total.
pub fn convert(format: Option<&str>, bytes: &[u8]) {
    let mut reading = ReadOptions::default();
    reading.format = format.map(String::from);
    reading.all_labels = bytes.len() % 2 == 1;
    reading.time = (bytes.len() % 5 == 1).then(|| "1ms..".into());
    if format == Some("perfdata") {
        // Unwinding needs the binary that the seeds were recorded from.
        reading.symbols.push(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/native/oven/oven").into());
    }
    let Ok(profile) = profconv::read_bytes("input", bytes, &reading) else { return };
    if profile.account().verdict(false).is_err() {
        return;
    }
    let totals: Vec<_> = profile.metric_ids().map(|metric| (metric, profile.total(metric))).collect();

    let mut shaping = ShapeOptions::default();
    match bytes.len() % 7 {
        0 => shaping.drop.push("stdlib".into()),
        1 => shaping.group_by.push("thread".into()),
        2 => shaping.rename.push(("[a-m]".into(), String::new())),
        _ => {}
    }
    let profile = profile.shape(&shaping).expect("the options are valid");
    for (metric, total) in totals {
        assert_eq!(profile.total(metric), total);
        assert_eq!(profile.samples().map(|sample| sample.values()[metric]).sum::<i64>(), total);
    }
    let registry = Registry::default();
    let outputs: Vec<_> = registry.iter().collect();
    let _ = outputs[bytes.len() / 14 % outputs.len()].write(
        &profile,
        &WriteOptions::default(),
        &mut std::io::sink(),
    );
}
