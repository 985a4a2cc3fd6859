//! The report as one HTML file, with every metric. The page itself is made in `view`.

use std::io::Write;

use super::{WriteOptions, Writer};
use crate::{Error, Profile, view};

pub(super) struct Html;

impl Writer for Html {
    fn write(
        &self,
        profile: &Profile,
        options: &WriteOptions,
        out: &mut dyn Write,
    ) -> Result<Vec<String>, Error> {
        view::write_report(profile, &options.title, out)?;
        // What the page leaves out, it says itself.
        Ok(Vec::new())
    }
}
