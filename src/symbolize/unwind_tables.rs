//! A binary's call frame information, which tells where in a copy of the stack each return address is.

use std::sync::Arc;

use framehop::{ExplicitModuleSectionInfo, Module};

use super::elf::{Elf, Headers};

pub(crate) struct UnwindTables {
    headers: Headers,
    sections: ExplicitModuleSectionInfo<Arc<[u8]>>,
}

impl UnwindTables {
    /// `None` if the binary has no such tables.
    pub(super) fn read(mut elf: Elf) -> Option<Self> {
        let mut sections = ExplicitModuleSectionInfo {
            base_svma: elf.headers.base_address(),
            text_svma: elf.section_addresses(".text"),
            got_svma: elf.section_addresses(".got"),
            eh_frame_svma: elf.section_addresses(".eh_frame"),
            eh_frame: elf.section(".eh_frame").map(Arc::from),
            eh_frame_hdr_svma: elf.section_addresses(".eh_frame_hdr"),
            eh_frame_hdr: elf.section(".eh_frame_hdr").map(Arc::from),
            ..ExplicitModuleSectionInfo::default()
        };
        if sections.eh_frame.is_none() {
            sections.debug_frame = Some(elf.section(".debug_frame")?.into());
        }
        Some(Self { headers: elf.headers, sections })
    }

    /// The binary as a module of 4 GiB, with its first segment at `base`.
    pub(crate) fn module_at(&self, base: u64) -> Module<Arc<[u8]>> {
        Module::new(String::new(), base..base + (1 << 32), base, self.sections.clone())
    }

    /// How far above the first segment's address the code at a file offset lies.
    pub(crate) fn relative_address(&self, file_offset: u64) -> Option<u32> {
        self.headers.address_of(file_offset)?.checked_sub(self.headers.base_address())?.try_into().ok()
    }
}
