//! Whether a binary can be the one behind a mapping.
//!
//! A build id settles it. gperftools records none, which leaves the word size and the pages that the
//! code occupies: enough to catch another program or release. `clues` catches a rebuild of the same size.

use super::Mapping;
use super::elf::{Headers, Segment};

/// A profile does not record its machine's page size, so each one in use is tried.
const PAGE_SIZES: [u64; 3] = [4 << 10, 16 << 10, 64 << 10];
/// Linkers put at most a few segments on one page.
const MAX_SEGMENTS_PER_PAGE: usize = 8;

/// Says why `headers` cannot be what `mapping` mapped, if that shows.
pub(super) fn check(headers: &Headers, mapping: &Mapping) -> Result<(), String> {
    let Some(code) = headers.segments.iter().find(|segment| segment.holds_code && !headers.lacks_code) else {
        return Err(
            "it holds no code; a separate debug file needs its binary or a recorded build id".to_owned()
        );
    };
    if let Some(word_bytes) = mapping.word_bytes.filter(|&bytes| bytes != headers.word_bytes) {
        let found = u32::from(headers.word_bytes) * 8;
        let recorded = u32::from(word_bytes) * 8;
        return Err(format!("it is {found}-bit code and the profile is of a {recorded}-bit process"));
    }
    if !mapping.build_id.is_empty() && !headers.build_id.is_empty() {
        if same_build_id(&headers.build_id, mapping.build_id) {
            return Ok(());
        }
        return Err(format!("its build id is {} and the profile has {}", headers.build_id, mapping.build_id));
    }
    if mapping.size == 0 || PAGE_SIZES.iter().any(|&page| covers_code(&headers.segments, mapping, page)) {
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

/// What to add to a mapping's file offsets to get those of `headers`. In a debug file, that is known only if the mapping
/// is exactly the pages of its code. One without a size has had its offsets from `headers`.
pub(super) fn bias(headers: &Headers, mapping: &Mapping) -> Option<u64> {
    if !headers.lacks_code || mapping.size == 0 {
        return Some(0);
    }
    let code = headers.segments.iter().find(|segment| segment.holds_code)?;
    PAGE_SIZES.into_iter().find_map(|page| {
        let start = code.address - code.address % page;
        let end = code.address.checked_add(code.memory_size)?.checked_next_multiple_of(page)?;
        (end - start == mapping.size).then(|| start.wrapping_sub(mapping.file_offset))
    })
}

/// Compares build ids, allowing for the zeros with which perf pads a short one to 20 bytes, and for
/// Firefox, which keeps the first 16 bytes of a long one.
pub(super) fn same_build_id(found: &str, recorded: &str) -> bool {
    let found = if recorded.len() == 32 { found.get(..32).unwrap_or(found) } else { found };
    let Some((start, padding)) = recorded.split_at_checked(found.len()) else { return false };
    !found.is_empty() && start.eq_ignore_ascii_case(found) && padding.bytes().all(|digit| digit == b'0')
}

/// Whether the mapping is exactly the pages of a run of segments with code among them. The run is
/// usually one segment; pprof joins neighbouring mappings, and perf sees the loader reserve all at once.
fn covers_code(segments: &[Segment], mapping: &Mapping, page: u64) -> bool {
    let page_start = |position: u64| position - position % page;
    let firsts =
        (0..segments.len()).filter(|&index| page_start(segments[index].file_offset) == mapping.file_offset);
    for first in firsts.take(MAX_SEGMENTS_PER_PAGE) {
        let start = page_start(segments[first].address);
        let mapped_size = |last: &Segment, last_size: u64| {
            let end = last.address.checked_add(last_size)?.checked_next_multiple_of(page)?;
            end.checked_sub(start)
        };
        for last in segments[first..].iter().skip_while(|segment| !segment.holds_code) {
            let sizes = [mapped_size(last, last.file_size), mapped_size(last, last.memory_size)];
            if sizes.contains(&Some(mapping.size)) {
                return true;
            }
        }
    }
    false
}
