//! Whether a binary can be the one behind a mapping.
//!
//! A build id settles it. gperftools records none, which leaves the word size and the pages that the
//! code occupies: enough to catch another program or release. `clues` catches a rebuild of the same size.

use itertools::Itertools;

use super::Region;
use super::binary::Binary;
use super::object_file::{ObjectFile, Segment};

/// A profile does not record its machine's page size, so each one in use is tried.
const PAGE_SIZES: [u64; 3] = [4 << 10, 16 << 10, 64 << 10];
/// Linkers put at most a few segments on one page.
const MAX_SEGMENTS_PER_PAGE: usize = 8;

/// Says why a binary cannot be what `region` mapped, if that shows.
pub(super) fn check(binary: &Binary, region: &Region) -> Result<(), String> {
    let file = &binary.file;
    let Some(code) = file.segments.iter().find(|segment| segment.holds_code && !file.lacks_code) else {
        return Err("it holds no code; a separate debug file needs its binary or a recorded build id".into());
    };
    if let Some(word_bytes) = region.clues.word_bytes.filter(|&bytes| bytes != file.word_bytes) {
        let found = u32::from(file.word_bytes) * 8;
        let recorded = u32::from(word_bytes) * 8;
        return Err(format!("it is {found}-bit code and the profile is of a {recorded}-bit process"));
    }
    if !region.build_id.is_empty() && !file.build_id.is_empty() {
        if same_build_id(&file.build_id, &region.build_id) {
            return Ok(());
        }
        return Err(format!("its build id is {} and the profile has {}", file.build_id, region.build_id));
    }
    if region.size() == 0 || PAGE_SIZES.iter().any(|&page| covers_code(&file.segments, region, page)) {
        return region.clues.check_returns(|offset| binary.follows_call(offset));
    }
    let range = |start: u64, size| format!("{start:#x}-{:#x}", start.saturating_add(size));
    let [found, mapped] = [range(code.file_offset, code.file_size), range(region.file_offset, region.size())];
    Err(format!("its code is at file offsets {found} and the profile mapped {mapped}"))
}

/// What to add to a mapping's file offsets to get those of `file`. In a debug file, that is known only if the mapping
/// is exactly the pages of its code. One without a size has had its offsets from `file`.
pub(super) fn bias(file: &ObjectFile, region: &Region) -> Option<u64> {
    if !file.lacks_code || region.size() == 0 {
        return Some(0);
    }
    let code = file.segments.iter().find(|segment| segment.holds_code)?;
    PAGE_SIZES.into_iter().find_map(|page| {
        let start = code.address - code.address % page;
        let end = code.address.checked_add(code.memory_size)?.checked_next_multiple_of(page)?;
        (end - start == region.size()).then(|| start.wrapping_sub(region.file_offset))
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
fn covers_code(segments: &[Segment], region: &Region, page: u64) -> bool {
    let page_start = |position: u64| position - position % page;
    let firsts =
        (0..segments.len()).filter(|&index| page_start(segments[index].file_offset) == region.file_offset);
    firsts.take(MAX_SEGMENTS_PER_PAGE).any(|first| {
        let start = page_start(segments[first].address);
        let lasts = segments[first..].iter().skip_while(|segment| !segment.holds_code);
        let ends = lasts
            .flat_map(|last| [last.file_size, last.memory_size].map(|size| last.address.checked_add(size)));
        ends.filter_map(|end| end?.checked_next_multiple_of(page)?.checked_sub(start))
            .contains(&region.size())
    })
}
