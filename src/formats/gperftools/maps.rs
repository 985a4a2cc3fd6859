//! The memory map at the end of a profile, as in `/proc/self/maps` or in the short form.

use crate::formats::reading::native::Region;
use crate::formats::reading::text::{hex, is_digits};
use crate::formats::reading::{Fault, Input, Position, Sink};
use crate::text::decode;

/// The longest path after its variables are filled in, and the most variables.
const PATH_BYTES: usize = 8192;
const VARIABLES: usize = 16;

/// The executable regions, by address. `follows_binary` means that lines have no numbers worth telling.
pub(super) fn read(input: &mut Input, sink: &mut Sink, follows_binary: bool) -> Result<Vec<Region>, Fault> {
    let (mut regions, mut variables) = (Vec::<Region>::new(), Vec::new());
    let mut held = 0;
    loop {
        let offset = input.offset();
        let Some(line) = input.line()? else { break };
        let text = decode(line.text.trim_ascii_start());
        if !line.is_complete {
            let at = if follows_binary { Position::Byte(offset) } else { Position::Line(line.number) };
            sink.damage(at, "the memory map is cut short, so some addresses may have no name")?;
        } else if let Some(mut region) = region(&text) {
            for (name, value) in &variables {
                if region.path.len().max(String::len(value)) <= PATH_BYTES {
                    region.path = region.path.replacen(String::as_str(name), value, 1);
                }
            }
            held += 200 + region.path.len() + region.build_id.len();
            sink.check_memory(held)?;
            regions.push(region);
        } else if let Some((name, value)) =
            text.split_once('=').filter(|(name, _)| !name.trim().contains(' '))
        {
            variables.truncate(VARIABLES - 1);
            variables.insert(0, (format!("${}", name.trim()), value.trim().to_owned()));
        }
    }
    regions.sort_by_key(|region| region.start);
    if let Some(main) =
        regions.iter().find(|region| is_executable(&region.path)).map(|region| region.path.clone())
    {
        regions.iter_mut().for_each(|region| region.is_main = region.path == main);
    }
    Ok(regions)
}

/// Whether a path is neither a shared library nor a part of the kernel's such as `[vdso]`.
fn is_executable(path: &str) -> bool {
    let version =
        path.rsplit('/').next().and_then(|file| file.rsplit_once(".so")).map(|(_, version)| version);
    let is_library = version
        .is_some_and(|version| version.split('.').all(|part| part.is_empty() || is_digits(part.as_bytes())));
    !is_library && !path.is_empty() && !path.starts_with('[')
}

fn region(line: &str) -> Option<Region> {
    fn field<'a>(rest: &mut &'a str) -> &'a str {
        let (field, after) = rest.split_once([' ', '\t']).unwrap_or((rest, ""));
        *rest = after.trim_start();
        field
    }
    let number = |text: &str| hex(text.trim_start_matches("0x").as_bytes());
    let mut rest = line;
    let range = field(&mut rest);
    let (start, end) = range.trim_end_matches(':').split_once('-')?;
    let mut region = Region { start: number(start)?, end: number(end)?, ..Region::default() };
    if range.ends_with(':') {
        // PATH [(@OFFSET)] [BUILD ID]
        if let Some((front, id)) =
            rest.rsplit_once(' ').filter(|(_, id)| id.len() >= 8 && id.bytes().all(|b| b.is_ascii_hexdigit()))
        {
            (rest, region.build_id) = (front.trim_end(), id.to_owned());
        }
        if let Some((front, offset)) = rest.strip_suffix(')').and_then(|rest| rest.rsplit_once("(@")) {
            (rest, region.file_offset) = (front.trim_end(), number(offset)?);
        }
    } else {
        field(&mut rest).contains('x').then_some(())?;
        region.file_offset = number(field(&mut rest))?;
        let _device_and_inode = (field(&mut rest), field(&mut rest));
    }
    region.path = rest.strip_suffix(" (deleted)").unwrap_or(rest).to_owned();
    // Code without a file, such as a JIT compiler's, shows as bare addresses.
    (!region.path.is_empty()).then_some(region)
}
