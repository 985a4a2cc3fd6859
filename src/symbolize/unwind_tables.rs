//! A binary's call frame information, which tells where in a copy of the stack each return address is.

use std::sync::Arc;

use framehop::{ExplicitModuleSectionInfo, Module};

use super::object_file::{ObjectFile, section_addresses};

pub(crate) struct UnwindTables {
    file: ObjectFile,
    sections: ExplicitModuleSectionInfo<Arc<[u8]>>,
}

impl UnwindTables {
    /// `None` if the binary has no such tables.
    pub(super) fn read(file: &ObjectFile) -> Option<Self> {
        file.with(|parsed| {
            let mut sections = ExplicitModuleSectionInfo {
                base_svma: file.base_address,
                text_svma: section_addresses(parsed, ".text"),
                got_svma: section_addresses(parsed, ".got"),
                eh_frame_svma: section_addresses(parsed, ".eh_frame"),
                eh_frame: file.section(parsed, ".eh_frame").map(Arc::from),
                eh_frame_hdr_svma: section_addresses(parsed, ".eh_frame_hdr"),
                eh_frame_hdr: file.section(parsed, ".eh_frame_hdr").map(Arc::from),
                ..ExplicitModuleSectionInfo::default()
            };
            if sections.eh_frame.is_none() {
                sections.debug_frame = Some(file.section(parsed, ".debug_frame")?.into());
            }
            Some(Self { file: file.clone(), sections })
        })
    }

    /// The binary as a module of 4 GiB, with its first segment at `base`.
    pub(crate) fn module_at(&self, base: u64) -> Module<Arc<[u8]>> {
        Module::new(String::new(), base..base + (1 << 32), base, self.sections.clone())
    }

    /// How far above the first segment's address the code at a file offset lies.
    pub(crate) fn relative_address(&self, file_offset: u64) -> Option<u32> {
        self.file.address_of(file_offset)?.checked_sub(self.file.base_address)?.try_into().ok()
    }
}
