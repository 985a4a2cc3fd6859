//! Windows' debug files. They give no first lines and no mangled names, so a function's parameters stand for
//! its system name, and keep overloads apart.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pdb_addr2line::pdb::PDB;
use pdb_addr2line::{Context, ContextPdbData};

use super::Symbol;
use super::object_file::{ObjectFile, Segment, hex};
use super::search::ReadSeek;
use crate::matching::normalize;

pub(super) const MAGIC: &[u8] = b"Microsoft C/C++ MSF 7.00";

/// An incremental link keeps the GUID, and raises the age.
pub(super) fn build_id(guid: [u8; 16], age: u32) -> String {
    format!("{}{age:08x}", hex(&guid))
}

/// A PDB is a debug file whose addresses count from 0.
pub(super) fn headers(file: ObjectFile) -> Option<ObjectFile> {
    let build_id = read(&file, |mut pdb| {
        let information = pdb.pdb_information().ok()?;
        let age = pdb.debug_information().ok()?.age().unwrap_or(information.age);
        Some(build_id(information.guid.to_bytes_le(), age))
    })?;
    let segments = vec![Segment { file_size: 1 << 32, holds_code: true, ..Segment::default() }];
    Some(ObjectFile { build_id, segments, lacks_code: true, has_debug_info: true, ..file })
}

/// The functions at each relative address, innermost first. `None` if the file is damaged.
pub(super) fn chains(file: &ObjectFile, addresses: impl Iterator<Item = u64>) -> Option<Vec<Vec<Symbol>>> {
    read(file, |pdb| {
        let data = ContextPdbData::try_from_pdb(pdb).ok()?;
        let context = data.make_context().ok()?;
        Some(addresses.map(|address| chain(&context, address).unwrap_or_default()).collect())
    })
}

/// pdb2 0.10 trusts some lengths within a file's streams, and panics if they are wrong.
fn read<T>(file: &ObjectFile, work: impl FnOnce(PDB<'static, Box<dyn ReadSeek>>) -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(|| work(PDB::open(file.origin.reader().ok()?).ok()?))).ok()?
}

fn chain(context: &Context, address: u64) -> Option<Vec<Symbol>> {
    let found = context.find_frames(address.try_into().ok()?).ok()??;
    let symbols = found.frames.into_iter().map(|frame| {
        let signature = frame.function?;
        let file = normalize(&frame.file.unwrap_or_default()).into();
        let name = without_parameters(&signature).into();
        Some(Symbol {
            name,
            system_name: signature.into(),
            file,
            first_line: 0,
            line: frame.line.unwrap_or(0),
        })
    });
    symbols.collect()
}

/// `Cart::operator()(int (*)(int)) const` as `Cart::operator()`.
fn without_parameters(signature: &str) -> &str {
    let mut depth = 0;
    let open = signature.rmatch_indices(['(', ')']).find(|&(_, bracket)| {
        depth += if bracket == ")" { 1 } else { -1 };
        depth == 0
    });
    open.map_or(signature, |(at, _)| &signature[..at])
}
