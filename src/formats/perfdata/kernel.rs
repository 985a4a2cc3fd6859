//! The names of the kernel's addresses, from `vmlinux` or else from `kallsyms`.
//!
//! A kernel lies elsewhere after each boot. So perf calls its mapping `[kernel.kallsyms]_text`, and gives the address
//! of that symbol as the offset. Nothing says how far a module has moved, so it is named only if the kernel has not.

use super::features::Features;
use crate::formats::reading::Sink;
use crate::formats::reading::native::Region;
use crate::formats::reading::places::{Origin, Place, frames_at};
use crate::formats::reading::symbols::{binary_named, native_function};
use crate::ir::{Builder, Frame, FrameId};

const KERNEL: &str = "[kernel.kallsyms]";

/// The frame of the kernel's addresses that have no name.
pub(super) fn unnamed(builder: &mut Builder) -> FrameId {
    builder.frame_at(b"[kernel]", b"", 0)
}

/// The frames at each address, outermost first. `regions` are those of the kernel and its modules.
pub(super) fn frames(
    addresses: &[u64],
    regions: &[Region],
    features: &Features,
    sink: &mut Sink,
) -> Vec<Vec<FrameId>> {
    let mut frames = vec![vec![unnamed(sink.builder)]; addresses.len()];
    let kernel = regions.iter().find_map(|region| Some((region, region.path.strip_prefix(KERNEL)?)));
    let Some((recorded, anchor)) =
        kernel.filter(|(region, _)| region.file_offset > 0 && !addresses.is_empty())
    else {
        return frames;
    };
    let build_id = recorded.build_id.clone();
    let kernel = features.with_build_id(&Region { path: KERNEL.into(), build_id, ..Region::default() });
    let in_kernel = |address: &u64| (recorded.file_offset..recorded.end).contains(address);
    let symbolizer = &sink.context.symbolizer;

    // `_text` is where the first segment of `vmlinux` starts.
    let has_vmlinux = anchor == "_text" && symbolizer.has_build(&kernel);
    let needs_list = !has_vmlinux || !addresses.iter().all(in_kernel);
    if let Some(list) = needs_list.then(|| symbolizer.kallsyms(&kernel)).flatten()
        && let Some(listed) = list.address_of(anchor)
    {
        let shift = listed.wrapping_sub(recorded.file_offset);
        for (address, frames) in addresses.iter().zip(&mut frames) {
            let Some(symbol) = list.at(address.wrapping_add(shift)) else { continue };
            let holds_both = |region: &Region| region.start <= symbol.start && *address < region.end;
            let path = match symbol.module {
                "" if in_kernel(address) => KERNEL.into(),
                module
                    if shift == 0
                        && regions.iter().any(|it| holds_both(it) && module_name(&it.path) == module) =>
                {
                    format!("[{module}]")
                }
                _ => continue,
            };
            let function = native_function(sink.builder, symbol.name.as_bytes());
            let mapping = binary_named(sink.builder, &path);
            frames[0] = sink.builder.frame(Frame { function, mapping, ..Frame::default() });
        }
    }
    if has_vmlinux {
        let inside: Vec<_> =
            addresses.iter().zip(&mut frames).filter(|(address, _)| in_kernel(address)).collect();
        let place = |address: u64| Place { region: 0, offset: address - recorded.file_offset };
        let places: Vec<_> = inside.iter().map(|(address, _)| place(**address)).collect();
        for ((_, frames), chain) in
            inside.into_iter().zip(frames_at(&places, Origin::FirstSegment, &[kernel], sink))
        {
            *frames = chain;
        }
    }
    frames
}

/// `/lib/modules/6.1.0/kernel/dm-mod.ko.xz` and `[dm_mod]` as `dm_mod`.
fn module_name(path: &str) -> String {
    let file_name = path.rsplit('/').next().unwrap_or(path).trim_matches(['[', ']']);
    file_name.split('.').next().unwrap_or(file_name).replace('-', "_")
}
