//! Typed numbers for the things that matching counts. An `IndexVec` takes only its own kind of number.

use index_vec::{Idx, define_index_type};

use crate::ir::FunctionId;

// A recorded path.
define_index_type! { pub(crate) struct FileId = u32; }
// An input. Inputs that hold the same files count as one.
define_index_type! { pub(crate) struct InputId = u32; }
// A directory that may be the top of a checkout. A project goes by one of its roots.
define_index_type! { pub(crate) struct RootId = u32; }
// A function among those of one joined file.
define_index_type! { pub(crate) struct MemberId = u32; }
// A function's name without its class, among those of one joined file.
define_index_type! { pub(crate) struct NameId = u32; }
// A version of one joined file.
define_index_type! { pub(crate) struct VersionId = u32; }

impl Idx for FunctionId {
    fn from_usize(index: usize) -> Self {
        Self(index as u32)
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}
