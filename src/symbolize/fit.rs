//! Whether a binary can be the one behind a mapping.
//!
//! A build id settles it. gperftools records none, which leaves the word size and the pages that the
//! code occupies: enough to catch another program or release, but not a rebuild of the same size.

use super::Mapping;
use super::elf::{Layout, Segment};

/// A profile does not record its machine's page size, so each one in use is tried.
const PAGE_SIZES: [u64; 3] = [4 << 10, 16 << 10, 64 << 10];

/// Says why `layout` cannot be what `mapping` mapped, if that shows.
pub(super) fn check(layout: &Layout, mapping: &Mapping) -> Result<(), String> {
    let Some(code) = layout.segments.iter().find(|segment| segment.holds_code) else {
        return Err("it holds no code; a separate debug file needs its binary".to_owned());
    };
    if let Some(word_bytes) = mapping.word_bytes.filter(|&bytes| bytes != layout.word_bytes) {
        let (found, recorded) = (u32::from(layout.word_bytes) * 8, u32::from(word_bytes) * 8);
        return Err(format!("it is {found}-bit code and the profile is of a {recorded}-bit process"));
    }
    if !mapping.build_id.is_empty() && !layout.build_id.is_empty() {
        if same_build_id(&layout.build_id, mapping.build_id) {
            return Ok(());
        }
        return Err(format!("its build id is {} and the profile has {}", layout.build_id, mapping.build_id));
    }
    if mapping.size == 0 || PAGE_SIZES.iter().any(|&page| covers_code(&layout.segments, mapping, page)) {
        return Ok(());
    }
    Err(format!(
        "its code is at file offsets {:#x}-{:#x} and the profile mapped {:#x}-{:#x}",
        code.file_offset,
        code.file_offset.saturating_add(code.file_size),
        mapping.file_offset,
        mapping.file_offset.saturating_add(mapping.size),
    ))
}

/// Compares build ids, allowing for the zeros with which perf pads a short one to 20 bytes.
pub(super) fn same_build_id(found: &str, recorded: &str) -> bool {
    !found.is_empty()
        && recorded.split_at_checked(found.len()).is_some_and(|(start, padding)| {
            start.eq_ignore_ascii_case(found) && padding.bytes().all(|digit| digit == b'0')
        })
}

/// Whether the mapping is exactly the pages of a run of segments with code among them. The run is
/// usually one segment; pprof joins neighbouring mappings, and perf sees the loader reserve all at once.
fn covers_code(segments: &[Segment], mapping: &Mapping, page: u64) -> bool {
    let floor = |position: u64| position - position % page;
    let starts_here = |(_, first): &(usize, &Segment)| floor(first.file_offset) == mapping.file_offset;
    // Linkers put at most a few segments on one page.
    segments.iter().enumerate().filter(starts_here).take(8).any(|(index, first)| {
        let mut run = segments[index..].iter().skip_while(|segment| !segment.holds_code);
        run.any(|last| {
            [last.file_size, last.memory_size].into_iter().any(|size| {
                let end = last.address.checked_add(size).and_then(|end| end.checked_next_multiple_of(page));
                end.and_then(|end| end.checked_sub(floor(first.address))) == Some(mapping.size)
            })
        })
    })
}
