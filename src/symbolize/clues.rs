//! What tells a rebuilt binary from the one that ran, where the profile has no build id.

use std::path::Path;
use std::time::SystemTime;

use object::Architecture;

use crate::platform::{self, FileId};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Clues {
    /// The device and the inode of the file that was mapped.
    pub file: Option<FileId>,
    /// When the profile's own file was last written.
    pub ended: Option<SystemTime>,
    /// The pointer size of the recorded process.
    pub word_bytes: Option<u8>,
    /// The file offsets of some return addresses.
    pub returns: Vec<u64>,
}

impl Clues {
    /// Says why the file at the recorded path is no longer the one that ran, if that shows. An image of a system gives
    /// its files other inodes on each machine, so only a program outside `/usr` is judged by its own.
    pub(super) fn check_recorded_path(&self, path: &Path, is_program: bool) -> Result<(), String> {
        const ADVICE: &str = "if it is the same build, name it with the option `symbols`";
        let Ok((id, metadata)) = platform::identify(path) else { return Ok(()) };
        if self.ended.is_some_and(|ended| metadata.modified().is_ok_and(|built| built > ended)) {
            return Err(format!("it is newer than the profile; {ADVICE}"));
        }
        if is_program
            && !path.starts_with("/usr")
            && self.file.is_some_and(|recorded| recorded.is_replaced_by(id))
        {
            return Err(format!("it has been replaced since it ran; {ADVICE}"));
        }
        Ok(())
    }

    /// In the binary that ran, return addresses follow calls. A few do not, since unwinding can go astray.
    pub(super) fn check_returns(&self, follows_call: impl Fn(u64) -> bool) -> Result<(), String> {
        let all = self.returns.len();
        let strays = self.returns.iter().filter(|&&offset| !follows_call(offset)).count();
        if strays > 1 && 4 * strays > all {
            return Err(format!("{strays} of {all} return addresses follow no call in it; was it rebuilt?"));
        }
        Ok(())
    }
}

/// Whether code can return to an address, by the 8 bytes before it and the 8 from it on.
pub(super) fn can_return(architecture: Option<Architecture>, before: [u8; 8], after: [u8; 8]) -> bool {
    match architecture {
        Some(Architecture::I386 | Architecture::X86_64) => {
            // `mov $15, %rax; syscall`, to which a signal handler returns.
            const SIGRETURN: [u8; 8] = [0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f];
            let is_direct = before[3] == 0xe8;
            let is_indirect =
                |length: &usize| before[8 - length] == 0xff && before[9 - length] & 0x38 == 0x10;
            is_direct || [2, 3, 4, 6, 7].iter().any(is_indirect) || after == SIGRETURN
        }
        Some(Architecture::Aarch64) => {
            let instruction = (u64::from_le_bytes(before) >> 32) as u32;
            let is_bl = instruction >> 26 == 0b10_0101;
            let is_blr = instruction & 0xfeff_0000 == 0xd63f_0000;
            is_bl || is_blr
        }
        _ => true,
    }
}
