//! The state that one thread searches with.

use super::repack::Repacker;
use super::rows::Projector;
use super::{Family, Sink, Storage};
use crate::{Claim, Control, Result, workers};

/// The itemset of the current node.
#[derive(Clone, Default)]
pub(super) struct Path {
    pub base: Vec<u32>,
    pub optional: Vec<u32>,
}

pub(super) struct Worker<'c, S> {
    pub path: Path,
    pub sink: S,
    pub projector: Projector,
    pub repacker: Repacker,
    pub claim: Claim<'c>,
    #[expect(clippy::vec_box, reason = "one is taken and put back at every node, and a pointer moves faster")]
    spare: Vec<Box<Storage>>,
}

impl<S: Sink> workers::Worker for Worker<'_, S> {
    type Path = Path;

    fn path(&mut self) -> &mut Path {
        &mut self.path
    }
}

impl<'c, S: Sink> Worker<'c, S> {
    pub fn new(sink: S, control: &'c Control) -> Self {
        let (projector, repacker) = Default::default();
        Self { path: Path::default(), sink, projector, repacker, claim: control.empty_claim(), spare: Vec::new() }
    }

    #[inline]
    pub fn emit(&mut self, count: u64) -> Result<()> {
        self.sink.take(Family { count, base: &self.path.base, optional: &self.path.optional })
    }

    /// Runs `body` with `item` added to the path, and then restores the path.
    #[inline(always)]
    pub fn with_item(&mut self, item: u32, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (base, optional) = (self.path.base.len(), self.path.optional.len());
        self.path.base.push(item);
        body(self)?;
        self.path.base.truncate(base);
        self.path.optional.truncate(optional);
        Ok(())
    }

    #[inline(always)]
    pub fn with_storage(&mut self, body: impl FnOnce(&mut Self, &mut Storage) -> Result<()>) -> Result<()> {
        let mut storage = self.spare.pop().unwrap_or_default();
        body(self, &mut storage)?;
        self.spare.push(storage);
        Ok(())
    }
}
