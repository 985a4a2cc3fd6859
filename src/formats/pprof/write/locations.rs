//! Frames as pprof's locations. A location is a chain: a frame, and the frames inlined into it.

use crate::ir::{Frame, Profile, Trie};

pub(super) struct Locations {
    /// Chains of frames, outermost first.
    chains: Trie,
    /// Each chain's id; 0 for one that is only the start of others.
    ids: Vec<u32>,
    /// Each stack's leaf chain, and the stack above that chain.
    of_stack: Vec<(u32, u32)>,
}

impl Locations {
    pub(super) fn new(profile: &Profile) -> Self {
        let mut chains = Trie::default();
        let alone: Vec<u32> = (0..profile.frames.len() as u32).map(|frame| chains.child(0, frame)).collect();
        let address = |frame: &Frame| (frame.mapping, frame.address);
        let mut is_used = vec![false; chains.len()];
        let mut of_stack = Vec::with_capacity(profile.stacks.len());
        of_stack.push((0, 0));
        for stack in profile.stacks.iter().skip(1) {
            let (chain, above) = of_stack[stack.parent.index()];
            let frame = &profile.frames[stack.frame.index()];
            if frame.inlined
                && chain != 0
                && address(frame) == address(&profile.frames[chains.key(chain) as usize])
            {
                of_stack.push((chains.child(chain, stack.frame.0), above));
                is_used.resize(chains.len(), false);
            } else {
                of_stack.push((alone[stack.frame.index()], stack.parent.0));
                is_used[chain as usize] = true;
            }
        }
        for (_, stack) in &profile.samples.keys {
            let (chain, _) = of_stack[stack.index()];
            is_used[chain as usize] = true;
        }
        let mut ids = vec![0; chains.len()];
        let used_chains = (1..chains.len()).filter(|&chain| is_used[chain]);
        for (chain, id) in used_chains.zip(1..) {
            ids[chain] = id;
        }
        Self { chains, ids, of_stack }
    }

    /// The id of a stack's leaf location.
    #[inline]
    pub(super) fn id(&self, stack: u32) -> u32 {
        let (chain, _) = self.of_stack[stack as usize];
        self.ids[chain as usize]
    }

    pub(super) fn last_id(&self) -> u32 {
        self.ids.iter().copied().max().unwrap_or(0)
    }

    /// The stack without its leaf location.
    #[inline]
    pub(super) fn above(&self, stack: u32) -> u32 {
        self.of_stack[stack as usize].1
    }

    /// Each location's id and frames, innermost first.
    pub(super) fn iter(&self, profile: &Profile) -> impl Iterator<Item = (u32, Vec<Frame>)> {
        let used = (0..).zip(&self.ids).filter(|&(_, &id)| id != 0);
        used.map(|(chain, &id)| {
            let links = std::iter::successors(Some(chain), |&link| Some(self.chains.parent(link)));
            let frames = links.take_while(|&link| link != 0).map(|link| self.chains.key(link) as usize);
            (id, frames.map(|frame| profile.frames[frame]).collect())
        })
    }
}
