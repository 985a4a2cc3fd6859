//! `profconv formats`: the registry, for people.

use std::io::{self, Write};

use crate::frontend::InputFormat;
use crate::{FileType, Registry};

pub(super) fn write(registry: &Registry, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "Inputs (told by content, plain or under gzip or zstd, also in zip and tar archives; or --from NAME)\n"
    )?;
    for format in InputFormat::all() {
        writeln!(out, "  {:<11} from {}{}", format.name, format.producers, also_called(format.aliases))?;
        writeln!(out, "  {:<11} carries {}", "", format.carries)?;
    }
    writeln!(out, "\nOutputs (--to NAME, or the extension of -o)\n")?;
    for output in registry.iter() {
        let FileType { name, aliases, extension, other_names, carries, loses, .. } = *output.file_type();
        let mut endings = vec![extension];
        endings.extend(other_names.iter().filter_map(|pattern| pattern.strip_prefix('*')));
        writeln!(out, "  {name:<11} {}{}", endings.join(" "), also_called(aliases))?;
        for (verb, text) in [("carries", carries), ("loses", loses)] {
            if !text.is_empty() {
                writeln!(out, "  {:<11} {verb} {text}", "")?;
            }
        }
    }
    Ok(())
}

fn also_called(aliases: &[&str]) -> String {
    if aliases.is_empty() { String::new() } else { format!("; also called {}", aliases.join(", ")) }
}
