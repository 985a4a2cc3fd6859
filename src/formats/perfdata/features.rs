//! What a recording says about itself. A file has it after its records, and a pipe among them.

use crate::formats::reading::binary::Bytes;
use crate::formats::reading::native::{Region, without_deleted};
use crate::ir::Map;
use crate::text::decode;

const BUILD_IDS: u64 = 2;
const ARCHITECTURE: u64 = 6;
const EVENT_NAMES: u64 = 12;
/// The bit of `misc` that says that a build id states its length.
const HAS_LENGTH: u16 = 0x8000;

#[derive(Default)]
pub(super) struct Features {
    /// In hex, by path.
    build_ids: Map<String, String>,
    pub architecture: String,
    /// By one of the event's ids.
    pub names_by_id: Vec<(u64, String)>,
    /// In the order of the events.
    pub names: Vec<String>,
}

/// A string that zeros may pad.
pub(super) fn padded_text(bytes: &[u8]) -> String {
    decode(&bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]).into_owned()
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn counted_text(bytes: &mut Bytes) -> Option<String> {
    let length = bytes.u32()?;
    bytes.take(length.into()).map(padded_text)
}

impl Features {
    /// A region with the build id that is listed for its path, unless it has one of its own.
    pub(super) fn with_build_id(&self, region: &Region) -> Region {
        let listed = self.build_ids.get(&region.path).filter(|_| region.build_id.is_empty());
        Region { build_id: listed.unwrap_or(&region.build_id).clone(), ..region.clone() }
    }

    /// `None` if it is damaged.
    pub(super) fn read(&mut self, feature: u64, mut bytes: Bytes) -> Option<()> {
        match feature {
            BUILD_IDS => {
                while !bytes.rest.is_empty() {
                    let _kind = bytes.u32()?;
                    let misc = bytes.u16()?;
                    let size = bytes.u16()?.checked_sub(8)?;
                    self.read_build_id(misc, bytes.part(size.into())?)?;
                }
            }
            ARCHITECTURE => self.architecture = counted_text(&mut bytes)?,
            EVENT_NAMES => self.read_event_names(bytes)?,
            _ => {}
        }
        Some(())
    }

    pub(super) fn read_build_id(&mut self, misc: u16, mut body: Bytes) -> Option<()> {
        let _pid = body.u32()?;
        let id = body.take(24)?;
        let length = if misc & HAS_LENGTH != 0 { id[20].min(20) } else { 20 };
        self.build_ids.insert(without_deleted(&padded_text(body.rest)).into(), hex(&id[..length.into()]));
        Some(())
    }

    fn read_event_names(&mut self, mut bytes: Bytes) -> Option<()> {
        let count = bytes.u32()?;
        let attr_bytes = bytes.u32()?;
        self.names.clear();
        for _ in 0..count {
            bytes.take(attr_bytes.into())?;
            let id_count = bytes.u32()?;
            let name = counted_text(&mut bytes)?;
            if let Some(id) = bytes.part(8 * u64::from(id_count))?.u64() {
                self.names_by_id.push((id, name.clone()));
            }
            self.names.push(name);
        }
        Some(())
    }
}
