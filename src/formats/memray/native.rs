//! The native stacks of `--native`: a tree of return addresses, and the images that they lie in.

use std::collections::BTreeMap;

use crate::formats::reading::native::{Region, unresolved};
use crate::formats::reading::places::{Origin, Place, frames_at};
use crate::formats::reading::{Fault, Position, Sink, check_depth};
use crate::ir::{Interner, StackId};
use crate::limits;

const PAGE_BYTES: u64 = 4096;

struct Node {
    address: u64,
    /// Numbered from 1; 0 is none.
    parent: u64,
}

/// Where an allocation was made.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CallPath {
    pub python_stack: StackId,
    pub native_node: u64,
    pub generation: u64,
}

#[derive(Default)]
pub(super) struct Native {
    nodes: Vec<Node>,
    /// The node that a record has named last. The next gives its difference from that.
    pub last_node: u64,
    /// Each generation's images. A region runs from the page of its first segment to that of its last.
    images: Vec<Region>,
    is_interpreter: Vec<bool>,
    /// For each generation of the memory map, its images by their starts.
    generations: Vec<BTreeMap<u64, u32>>,
    /// What the last image's segments count from.
    base: u64,
    path_bytes: usize,
}

impl Native {
    pub(super) fn footprint(&self) -> usize {
        16 * self.nodes.len() + 160 * self.images.len() + 24 * self.generations.len() + self.path_bytes
    }

    pub(super) fn generation(&self) -> u64 {
        self.generations.len() as u64
    }

    pub(super) fn has_node(&self, node: u64) -> bool {
        node <= self.nodes.len() as u64
    }

    pub(super) fn add_node(&mut self, address_step: i64, parent_step: i64) -> Option<()> {
        let parent = self.last_node.wrapping_add_signed(parent_step);
        self.last_node = parent;
        let address = self.nodes.last().map_or(0, |node| node.address).wrapping_add_signed(address_step);
        self.has_node(parent).then(|| self.nodes.push(Node { address, parent }))
    }

    pub(super) fn add_generation(&mut self) {
        self.generations.push(BTreeMap::new());
    }

    pub(super) fn add_image(&mut self, path: &[u8], base: u64) -> Option<()> {
        let path = crate::text::decode(path).into_owned();
        let is_program = self.generations.last()?.is_empty();
        let is_library = path.rsplit('/').next().is_some_and(|name| name.starts_with("libpython"));
        self.is_interpreter.push(is_program || is_library);
        self.path_bytes += path.len();
        self.images.push(Region { path, ..Region::default() });
        self.base = base;
        Some(())
    }

    /// Segments come in the order of their addresses.
    pub(super) fn add_segment(&mut self, address: u64, size: u64) -> Option<()> {
        let number = self.images.len().checked_sub(1)?;
        let image = &mut self.images[number];
        let start = self.base.wrapping_add(address);
        if image.end == 0 {
            image.start = start - start % PAGE_BYTES;
            self.generations.last_mut()?.insert(image.start, number as u32);
        }
        image.end = start.checked_add(size)?.checked_next_multiple_of(PAGE_BYTES)?;
        Some(())
    }

    fn place(&self, address: u64, generation: u64) -> Option<Place> {
        let images = self.generations.get((generation as usize).checked_sub(1)?)?;
        let (&start, &region) = images.range(..=address).next_back()?;
        (address < self.images[region as usize].end).then_some(Place { region, offset: address - start })
    }

    /// The addresses below the interpreter, leaf first. Without a Python frame, it gives them all.
    fn walk(&self, from: CallPath) -> impl Iterator<Item = (u64, Option<Place>)> {
        let node = |number: u64| self.nodes.get((number as usize).checked_sub(1)?);
        let nodes = std::iter::successors(node(from.native_node), move |below| node(below.parent));
        // A return address follows its call.
        let calls = nodes.map(|node| node.address.wrapping_sub(1));
        calls.map(move |address| (address, self.place(address, from.generation))).take_while(
            move |(_, place)| {
                let is_in_interpreter = place.is_some_and(|place| self.is_interpreter[place.region as usize]);
                from.python_stack == StackId::ROOT || !is_in_interpreter
            },
        )
    }

    /// Each Python stack, with its native frames below it.
    pub(super) fn stacks(
        &self,
        sites: &[CallPath],
        file_bytes: u64,
        sink: &mut Sink,
    ) -> Result<Vec<StackId>, Fault> {
        let mut places = Interner::default();
        let mut steps = 0;
        for &site in sites {
            for (_, place) in self.walk(site) {
                steps += 1;
                if let Some(place) = place {
                    places.intern(place);
                }
            }
            if steps > limits::work(file_bytes) {
                return Err(Fault::too_much_work(Position::Whole));
            }
            sink.check_memory(256 * places.len())?;
        }
        let frames = frames_at(&places, Origin::FirstSegment, &self.images, sink);

        let mut stacks = Vec::new();
        let mut path = Vec::new();
        for &site in sites {
            path.extend(self.walk(site));
            check_depth(path.len(), Position::Whole)?;
            let mut stack = site.python_stack;
            while let Some((address, place)) = path.pop() {
                let chain = match place {
                    Some(place) => &frames[places.intern(place) as usize][..],
                    None => &[unresolved(sink.builder, None, address)],
                };
                for &frame in chain {
                    stack = sink.builder.push(stack, frame);
                }
            }
            stacks.push(stack);
            sink.check_memory(0)?;
        }
        Ok(stacks)
    }
}
