//! The memory map at the end of a profile, as in `/proc/self/maps` or in the short form.

use crate::formats::reading::native::{Region, is_executable, without_deleted};
use crate::formats::reading::text::hex;
use crate::formats::reading::{Fault, Input, Position, Sink};
use crate::platform::FileId;
use crate::text::decode;

/// The longest path after its variables are filled in, and the most variables.
const PATH_BYTES: usize = 8192;
const VARIABLES: usize = 16;

/// The executable regions, by address. After binary data, whose `word_bytes` are given, a position is a byte offset.
pub(super) fn read(input: &mut Input, sink: &mut Sink, word_bytes: Option<u8>) -> Result<Vec<Region>, Fault> {
    let mut regions = Vec::new();
    // What lines such as `build=/srv/app` define, for `$build` in later paths. The latest comes first.
    let mut variables: Vec<(String, String)> = Vec::new();
    let ended = sink.last_written();
    loop {
        let offset = input.offset();
        let Some(line) = input.line()? else { break };
        let text = decode(line.text.trim_ascii_start());
        if !line.is_complete {
            let at = if word_bytes.is_some() { Position::Byte(offset) } else { Position::Line(line.number) };
            sink.damage(at, "the memory map is cut short, so some addresses may have no name")?;
        } else if let Some(mut region) = region(&text) {
            for (name, value) in &variables {
                if region.path.len().max(value.len()) <= PATH_BYTES {
                    region.path = region.path.replacen(name, value, 1);
                }
            }
            region.clues.ended = ended;
            region.clues.word_bytes = word_bytes;
            sink.hold(200 + region.path.len() + region.build_id.len())?;
            regions.push(region);
        } else if let Some((name, value)) =
            text.split_once('=').filter(|(name, _)| !name.trim().contains(' '))
        {
            variables.truncate(VARIABLES - 1);
            variables.insert(0, (format!("${}", name.trim()), value.trim().into()));
        }
    }
    regions.sort_by_key(|region| region.start);
    regions.dedup_by(|next, region| region.absorb(next));
    if let Some(first) = regions.iter().find(|region| is_executable(&region.path)) {
        let executable = first.path.clone();
        for region in &mut regions {
            region.is_main = region.path == executable;
        }
    }
    Ok(regions)
}

/// The region of a line, if that maps code from a file.
fn region(line: &str) -> Option<Region> {
    let mut rest = line;
    let range = next_field(&mut rest);
    let (start, end) = range.trim_end_matches(':').split_once('-')?;
    let mut region = Region { start: number(start)?, end: number(end)?, ..Region::default() };
    if range.ends_with(':') {
        // START-END: PATH [(@OFFSET)] [BUILD ID]
        if let Some((front, id)) = rest.rsplit_once(' ')
            && id.len() >= 8
            && id.bytes().all(|digit| digit.is_ascii_hexdigit())
        {
            region.build_id = id.to_owned();
            rest = front.trim_end();
        }
        if let Some((front, offset)) = rest.strip_suffix(')').and_then(|rest| rest.rsplit_once("(@")) {
            region.file_offset = number(offset)?;
            rest = front.trim_end();
        }
    } else {
        // START-END PERMISSIONS OFFSET DEVICE INODE PATH
        if !next_field(&mut rest).contains('x') {
            return None;
        }
        region.file_offset = number(next_field(&mut rest))?;
        let device = next_field(&mut rest);
        region.clues.file = file_id(device, next_field(&mut rest));
    }
    region.path = without_deleted(rest).to_owned();
    // Code without a file, such as a JIT compiler's, shows as bare addresses.
    (!region.path.is_empty()).then_some(region)
}

/// The device is `MAJOR:MINOR` in hex.
fn file_id(device: &str, inode: &str) -> Option<FileId> {
    let (major, minor) = device.split_once(':')?;
    Some(FileId::of_mapped(number(major)?, number(minor)?, inode.parse().ok()?))
}

fn next_field<'a>(rest: &mut &'a str) -> &'a str {
    let (field, after) = rest.split_once([' ', '\t']).unwrap_or((rest, ""));
    *rest = after.trim_start();
    field
}

fn number(text: &str) -> Option<u64> {
    hex(text.trim_start_matches("0x").as_bytes())
}
