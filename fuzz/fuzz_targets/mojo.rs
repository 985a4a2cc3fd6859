#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| profconv_fuzz::convert(
    Some("austin"),
    &[b"MOJ", bytes.get(3..).unwrap_or_default()].concat()
));
