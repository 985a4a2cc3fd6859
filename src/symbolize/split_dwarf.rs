//! Split DWARF. The binary has only a skeleton of each unit, with its line table. The rest is in a `.dwo` file, or
//! with all the others in a package, `BINARY.dwp`.

use std::collections::HashMap;
use std::sync::Arc;

use addr2line::SplitDwarfLoad;
use addr2line::gimli::{self, DwarfPackage, DwoId, SectionId};

use super::dwarf::{Sections, is_sound, load};
use super::entries::{Slice, Units, joined};

pub(super) struct SplitUnits<'a> {
    package: Option<DwarfPackage<Slice<'a>>>,
    /// Those whose units have not been asked for yet.
    skeletons: HashMap<DwoId, gimli::Unit<Slice<'a>>>,
    pub loaded: HashMap<DwoId, Units<'a>>,
}

impl<'a> SplitUnits<'a> {
    pub(super) fn new(main: &gimli::Dwarf<Slice<'a>>, sections: &'a Sections) -> Self {
        let Sections { binary, catalog, .. } = sections;
        let units = main.units().map_while(Result::ok).filter_map(|header| main.unit(header).ok());
        let skeletons = units.filter_map(|unit| Some((unit.dwo_id?, unit))).collect();
        let package = catalog.linked_files(binary, &(binary.base_name() + ".dwp")).find_map(|file| {
            load(&file, SectionId::dwo_name, sections, |read| DwarfPackage::load(read, Slice::default()))
        });
        Self { package, skeletons, loaded: HashMap::new() }
    }

    /// The unit with the wanted id, which tells it from that of another build.
    pub(super) fn load(
        &mut self,
        wanted: &SplitDwarfLoad<Slice<'a>>,
        sections: &'a Sections,
    ) -> Option<Arc<gimli::Dwarf<Slice<'a>>>> {
        let in_package =
            self.package.as_ref().and_then(|it| it.find_cu(wanted.dwo_id, &wanted.parent).ok()?);
        let mut files =
            sections.catalog.linked_files(&sections.binary, &joined([wanted.comp_dir, wanted.path]));
        let read = |file| {
            let mut dwarf = load(&file, SectionId::dwo_name, sections, |read| gimli::Dwarf::load(read))?;
            dwarf.make_dwo(&wanted.parent);
            let unit = dwarf.unit(dwarf.units().next().ok()??).ok()?;
            (unit.dwo_id == Some(wanted.dwo_id)).then_some(dwarf)
        };
        let mut dwarf = in_package.or_else(|| files.find_map(read)).filter(is_sound)?;
        dwarf.debug_line_str = wanted.parent.debug_line_str;
        let mut units = Units::new(Arc::new(dwarf));
        units.skeleton = self.skeletons.remove(&wanted.dwo_id);
        Some(Arc::clone(&self.loaded.entry(wanted.dwo_id).or_insert(units).dwarf))
    }
}
