#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| profconv_fuzz::convert(Some("pyinstrument"), bytes));
