//! Whether a *path*, a pattern whose itemsets are in consecutive elements, is closed.
//!
//! Each end of a path is one whole occurrence. So the path is not closed if one item can be *inserted* at one place,
//! just before it, in one of its itemsets or just after it, in some occurrence of each of its sequences. If the item
//! fits every occurrence, at a place that growing the path cannot fill, the same holds for all that grows from it.

use super::cells::{End, Timeline};

/// A place and an item. Place 0 is before the path, and place `i + 1` is its itemset `i`.
type Insertion = (usize, u32);

pub(super) struct Path<'p> {
    timeline: &'p Timeline<'p>,
    itemsets: Vec<&'p [u32]>,
    ends: &'p [End],
}

impl<'p> Path<'p> {
    pub fn new(timeline: &'p Timeline, pattern: &'p [u32], ends: &'p [End]) -> Self {
        Self { timeline, itemsets: pattern.chunk_by(|_, &token| timeline.tokens.is_joining(token)).collect(), ends }
    }

    /// Could the path, or any that grows from it, be closed?
    pub fn may_lead_to_closed(&self) -> bool {
        let (Timeline { tokens, moments, .. }, len) = (self.timeline, self.itemsets.len());
        let last = (len, tokens.item(*self.itemsets[len - 1].last().expect("an itemset has an item")));
        // An earlier start may leave less time for what is to come.
        let keeps_horizon = |end: &End| moments[end.start as usize - 1].horizon == moments[end.start as usize].horizon;
        let always_fits = |insertion: Insertion| {
            self.ends.iter().all(|end| self.fits(insertion, end) && (insertion.0 > 0 || keeps_horizon(end)))
        };
        !self.insertions(&self.ends[0]).take_while(|&insertion| insertion < last).any(always_fits)
    }

    pub fn is_closed(&self) -> bool {
        let sequence_of = |end: &End| self.timeline.sequence_of(end.element);
        let mut sequences = self.ends.chunk_by(|a, b| sequence_of(a) == sequence_of(b));
        let mut common: Vec<Insertion> =
            sequences.next().into_iter().flatten().flat_map(|end| self.insertions(end)).collect();
        common.sort_unstable();
        common.dedup();
        common.is_empty()
            || sequences.any(|ends| {
                common.retain(|&insertion| ends.iter().any(|end| self.fits(insertion, end)));
                common.is_empty()
            })
    }

    /// Those that fit one occurrence, ascending.
    fn insertions(&self, end: &End) -> impl Iterator<Item = Insertion> {
        let at = |place: usize| self.items_at(place, end).iter().map(move |&item| (place, item));
        let is_new = |&(place, item): &Insertion| {
            let own = self.itemsets.get(place.wrapping_sub(1)).copied().unwrap_or_default();
            own.iter().all(|&token| self.timeline.tokens.item(token) != item)
        };
        (0..self.itemsets.len() + 2).flat_map(at).filter(is_new)
    }

    fn fits(&self, (place, item): Insertion, end: &End) -> bool {
        self.items_at(place, end).binary_search(&item).is_ok()
    }

    /// What an occurrence has at a place; nothing if that is outside its sequence, or its limit on time.
    fn items_at(&self, place: usize, end: &End) -> &[u32] {
        let Some(element) = (end.start as usize + place).checked_sub(1) else { return &[] };
        let (first, last) = (element.min(end.start as usize), element.max(end.element as usize));
        if last < self.timeline.moments[first].horizon as usize {
            self.timeline.data.elements.get(element)
        } else {
            &[]
        }
    }
}
