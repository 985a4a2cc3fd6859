//! Split DWARF. The binary has only a skeleton of each unit, with its line table. The rest is in a `.dwo` file, or
//! with all the others in a package, `BINARY.dwp`.

use std::sync::Arc;

use gimli::{DwarfPackage, SectionId};

use super::dwarf::{Sections, load};
use super::entries::{Slice, Units, joined};

pub(super) fn package(sections: &Sections) -> Option<DwarfPackage<Slice<'_>>> {
    let Sections { binary, catalog, .. } = sections;
    catalog.linked_files(binary, &(binary.base_name() + ".dwp")).find_map(|file| {
        load(&file, SectionId::dwo_name, sections, |read| DwarfPackage::load(read, Slice::default()))
    })
}

/// The unit with the skeleton's id, which tells it from that of another build.
pub(super) fn unit<'a>(
    skeleton: gimli::Unit<Slice<'a>>,
    main: &gimli::Dwarf<Slice<'a>>,
    package: Option<&DwarfPackage<Slice<'a>>>,
    sections: &'a Sections,
) -> Option<Units<'a>> {
    let id = skeleton.dwo_id?;
    let in_package = package.and_then(|package| package.find_cu(id, main).ok()?);
    let name = skeleton.dwo_name().ok()?.and_then(|name| main.attr_string(&skeleton, name).ok());
    let mut files = sections.catalog.linked_files(&sections.binary, &joined([skeleton.comp_dir, name]));
    let read = |file| {
        let mut dwarf = load(&file, SectionId::dwo_name, sections, |read| gimli::Dwarf::load(read))?;
        dwarf.make_dwo(main);
        let unit = dwarf.unit(dwarf.units().next().ok()??).ok()?;
        (unit.dwo_id == Some(id)).then_some(dwarf)
    };
    let mut dwarf = in_package.or_else(|| files.find_map(read))?;
    dwarf.debug_line_str = main.debug_line_str;
    Some(Units::new(Arc::new(dwarf), Some(skeleton)))
}
