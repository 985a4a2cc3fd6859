//! The formats. Each is one module and one row of [`FORMATS`], and none imports another.
//!
//! What several share is in `reading`, `writing` and `marks`.

pub(crate) mod austin;
pub(crate) mod bpftrace;
pub(crate) mod callgrind;
pub(crate) mod collapsed;
pub(crate) mod cpuprofile;
pub(crate) mod dot;
pub(crate) mod firefox;
pub(crate) mod gperftools;
pub(crate) mod heapprofile;
pub(crate) mod html;
pub(crate) mod importtime;
pub(crate) mod jfr;
pub(crate) mod json;
pub(crate) mod memray;
pub(crate) mod perf;
pub(crate) mod perfdata;
pub(crate) mod pprof;
pub(crate) mod pstats;
pub(crate) mod pyinstrument;
pub(crate) mod speedscope;
pub(crate) mod stackprof;
pub(crate) mod svg;
pub(crate) mod table;
pub(crate) mod tachyon;
pub(crate) mod trace;

pub(crate) mod foreign;
mod format;
pub(crate) mod marks;
pub(crate) mod reading;
mod registry;
pub(crate) mod writing;

use format::Format;
pub use format::InputFormat;
pub use registry::{Output, Registry};

/// In the order in which help and messages list them.
static FORMATS: &[Format] = &[
    table::TEXT,
    table::MARKDOWN,
    table::CSV,
    svg::FORMAT,
    html::FORMAT,
    dot::FORMAT,
    pstats::FORMAT,
    austin::FORMAT,
    gperftools::FORMAT,
    speedscope::FORMAT,
    pprof::FORMAT,
    callgrind::FORMAT,
    collapsed::FORMAT,
    cpuprofile::FORMAT,
    perf::FORMAT,
    tachyon::FORMAT,
    trace::FORMAT,
    firefox::FORMAT,
    memray::FORMAT,
    importtime::FORMAT,
    perfdata::FORMAT,
    jfr::FORMAT,
    heapprofile::FORMAT,
    pyinstrument::FORMAT,
    stackprof::FORMAT,
    bpftrace::FORMAT,
    json::FORMAT,
];
