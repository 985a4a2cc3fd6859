//! What unit tests share.

use proptest::test_runner::{Config, RngSeed};

/// Property tests run the same cases every time.
pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The published schemas are made from the types, so they cannot drift apart unnoticed.
#[test]
fn schemas_are_those_of_the_types() {
    use schemars::generate::SchemaSettings;
    let written = || SchemaSettings::draft2020_12().for_serialize().into_generator();
    for (name, schema) in [
        ("profile", written().into_root_schema_for::<crate::formats::json::document::Document>()),
        ("report", written().into_root_schema_for::<crate::cli::ReportDocument>()),
        ("trend", written().into_root_schema_for::<crate::diff::trend::output::json::Document>()),
        ("diff", written().into_root_schema_for::<crate::diff::output::json::Document>()),
    ] {
        let path = format!("{}/schemas/{name}.schema.json", env!("CARGO_MANIFEST_DIR"));
        let text = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        if std::env::var_os("UPDATE_GOLDEN").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        assert!(std::fs::read_to_string(&path).unwrap() == text, "{path} is out of date; run `make golden`");
    }
}
