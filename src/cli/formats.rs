//! `profconv formats`: the two registries, for people.

use std::io::{self, Write};

use crate::Registry;
use crate::read::FORMATS;

pub(super) fn write(registry: &Registry, out: &mut dyn Write) -> io::Result<()> {
    let also = |aliases: &[&str]| {
        if aliases.is_empty() { String::new() } else { format!("; also called {}", aliases.join(", ")) }
    };
    writeln!(
        out,
        "Inputs (told by content, plain or under gzip or zstd, also in zip and tar archives; or --from NAME)\n"
    )?;
    for format in FORMATS {
        writeln!(out, "  {:<11} from {}{}", format.name, format.producers, also(format.aliases))?;
        writeln!(out, "  {:<11} carries {}", "", format.carries)?;
    }
    writeln!(out, "\nOutputs (--to NAME, or the extension of -o)\n")?;
    for output in registry.iter() {
        writeln!(out, "  {:<11} {}{}", output.name(), output.extensions.join(" "), also(output.aliases))?;
        for (verb, text) in [("carries", output.carries), ("loses", output.loses)]
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
        {
            writeln!(out, "  {:<11} {verb} {text}", "")?;
        }
    }
    Ok(())
}
