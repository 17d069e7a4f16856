//! The sparse form of a node: its ends, as places in a list of the items that may still follow.
//!
//! Each end knows the latest *start* of an occurrence that ends there, which is the one that leaves most time.
//! Starts never fall from one end of a sequence to the next. So of all the ends before an element only the last
//! matters, and one sweep over the cells finds every extension, whatever the limits on time.

use super::{Extension, Query, Sequences, Tokens};
use crate::data::NONE;
use crate::{Claim, Control, Result};

/// An item in an element. A list of cells ascends, and is closed by [`Cell::LAST`].
#[derive(Clone, Copy, Default)]
pub(super) struct Cell {
    pub item: u32,
    pub element: u32,
}

impl Cell {
    const LAST: Self = Self { item: 0, element: NONE };
}

#[derive(Clone, Copy, Default)]
pub(super) struct End {
    /// The place of the first cell after it.
    pub next: u32,
    pub element: u32,
    pub start: u32,
}

/// What is known of an element. Each horizon is the first element that is too late.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub sequence: u32,
    /// For the next element of a pattern.
    pub gap_horizon: u32,
    /// For the last element of a pattern that starts here.
    pub horizon: u32,
}

/// The sequences under the limits on time of one query.
pub(super) struct Timeline<'d> {
    pub data: &'d Sequences<'d>,
    pub tokens: Tokens,
    pub moments: Vec<Moment>,
    /// For each required item, by element: the first element from there on that has it and can be reached.
    required: Vec<(u32, Vec<u32>)>,
    _claim: Claim<'d>,
}

impl<'d> Timeline<'d> {
    pub fn new(data: &'d Sequences, query: &Query, required: &[u32], control: &'d Control) -> Result<Self> {
        let claim = control.claim::<u32>((3 + required.len()) * data.times.len())?;
        let mut moments = Vec::with_capacity(data.times.len());
        for sequence in 0..data.len() {
            control.check()?;
            let span = data.span(sequence);
            let reach = |element: usize| if query.consecutive { span.end.min(element + 2) } else { span.end };
            moments.extend(span.clone().map(|element| Moment {
                sequence: sequence as u32,
                gap_horizon: data.horizon(element..reach(element), query.max_gap) as u32,
                horizon: if query.is_one_itemset { element + 1 } else { data.horizon(element..span.end, query.within) }
                    as u32,
            }));
        }
        let next_with = |item: u32| {
            let mut next = vec![NONE; moments.len()];
            for (element, moment) in moments.iter().enumerate().rev() {
                if data.holds(element, &[item]) {
                    next[element] = element as u32;
                } else if moment.gap_horizon as usize > element + 1 {
                    next[element] = next[element + 1];
                }
            }
            (item, next)
        };
        let required = required.iter().copied().map(next_with).collect();
        Ok(Self { data, tokens: Tokens::for_items(data.items), moments, required, _claim: claim })
    }

    #[inline(always)]
    pub fn sequence_of(&self, element: u32) -> u32 {
        self.moments[element as usize].sequence
    }

    /// For each required item that `pattern` lacks, where it is next to be had.
    pub fn lacking(&self, pattern: &[u32]) -> impl Iterator<Item = &[u32]> {
        let is_lacking = |item: u32| pattern.iter().all(|&token| self.tokens.item(token) != item);
        self.required.iter().filter(move |(item, _)| is_lacking(*item)).map(|(_, next)| &next[..])
    }

    /// Those ends of `pattern` from which it could still gain `more` items, and all the required ones.
    pub fn promising(&self, ends: &[End], pattern: &[u32], more: usize) -> Vec<End> {
        let lacking: Vec<&[u32]> = self.lacking(pattern).collect();
        let is_promising = |end: &&End| {
            let (element, horizon) = (end.element as usize, self.moments[end.start as usize].horizon);
            self.data.cells_in(element..horizon as usize).len() > more
                && lacking.iter().all(|next| next[element] < horizon)
        };
        ends.iter().filter(is_promising).copied().collect()
    }

    /// Calls `visit` with the token, the place and the earlier end of every end of every extension.
    #[inline(always)]
    pub fn sweep(&self, cells: &[Cell], ends: &[End], mut visit: impl FnMut(u32, usize, &End)) {
        for (index, end) in ends.iter().enumerate() {
            let (mut place, handover) = (end.next as usize, ends.get(index + 1).map_or(NONE, |next| next.element + 1));
            let horizon = self.moments[end.element as usize].gap_horizon.min(self.moments[end.start as usize].horizon);
            while cells[place].element == end.element {
                visit(self.tokens.joins | cells[place].item, place, end);
                place += 1;
            }
            while cells[place].element < horizon.min(handover) {
                visit(cells[place].item, place, end);
                place += 1;
            }
        }
    }
}

/// The cells below a node, and the ends of the node and of its extensions.
#[derive(Default)]
pub(super) struct Projection {
    pub cells: Vec<Cell>,
    pub ends: Vec<End>,
    /// The ends of the extension in slot `s` are `delivered[starts[s]..starts[s + 1]]`.
    delivered: Vec<End>,
    starts: Vec<usize>,
}

impl Projection {
    /// That of the empty pattern, and its extensions by ascending count.
    pub fn root(timeline: &Timeline, claim: &mut Claim, control: &Control) -> Result<(Self, Vec<Extension>)> {
        let data = timeline.data;
        claim.add::<Cell>(data.elements.items.len())?;
        let mut cells = Vec::with_capacity(data.elements.items.len() + 1);
        let mut tally = Tally::new(timeline.tokens);
        for (items, element) in data.elements.iter().zip(0..) {
            control.check()?;
            let sequence = timeline.sequence_of(element);
            cells.extend(items.iter().map(|&item| Cell { item, element }));
            items.iter().for_each(|&item| tally.add(item, sequence, data.weight(sequence as usize)));
        }
        let (mut root, mut extensions) = (Self::default(), Vec::new());
        tally.extensions(1, &mut extensions);
        root.make_room(&extensions, &tally, claim)?;
        for (&Cell { item, element }, next) in cells.iter().zip(1..) {
            root.put(&tally, item, End { next, element, start: element });
        }
        cells.push(Cell::LAST);
        Ok((Self { cells, ..root }, extensions))
    }

    pub fn ends_of(&self, extension: Extension) -> &[End] {
        &self.delivered[self.starts[extension.slot as usize]..self.starts[extension.slot as usize + 1]]
    }

    /// Copies the cells after `ends` whose items extend the node. No others can be frequent further down, unless
    /// there is a limit on gaps: an item between may then bring one into reach.
    pub fn reduce(
        &mut self,
        timeline: &Timeline,
        cells: &[Cell],
        ends: &[End],
        tally: &Tally,
        claim: &mut Claim,
    ) -> Result<()> {
        claim.fit(&mut self.cells, tally.frequent_cells + 1)?;
        self.ends.clear();
        claim.reserve(&mut self.ends, ends.len())?;
        let mut len = 0;
        for (index, end) in ends.iter().enumerate() {
            self.ends.push(End { next: len as u32, ..*end });
            let handover = ends.get(index + 1).map_or(cells.len(), |next| next.next as usize);
            let horizon = timeline.moments[end.start as usize].horizon;
            // A cell that is dropped is overwritten by the next, which spares a branch.
            for &cell in cells[end.next as usize..handover].iter().take_while(|cell| cell.element < horizon) {
                self.cells[len] = cell;
                len += usize::from(tally.extends(cell.item));
            }
        }
        self.cells[len] = Cell::LAST;
        Ok(())
    }

    /// Finds the ends of each of `extensions`, from `ends` among `cells`.
    pub fn deliver(
        &mut self,
        timeline: &Timeline,
        (cells, ends): (&[Cell], &[End]),
        extensions: &[Extension],
        tally: &Tally,
        claim: &mut Claim,
    ) -> Result<()> {
        self.make_room(extensions, tally, claim)?;
        timeline.sweep(cells, ends, |token, place, end| {
            self.put(tally, token, End { next: place as u32 + 1, element: cells[place].element, start: end.start });
        });
        Ok(())
    }

    /// Leaves in `starts[s + 1]` where the ends of slot `s` start, which `put` then moves to where they end.
    fn make_room(&mut self, extensions: &[Extension], tally: &Tally, claim: &mut Claim) -> Result<()> {
        self.starts.clear();
        self.starts.push(0);
        let mut len = 0;
        for extension in extensions {
            self.starts.push(len);
            len += tally.counters[extension.token as usize].cells as usize;
        }
        claim.fit(&mut self.delivered, len)
    }

    #[inline(always)]
    fn put(&mut self, tally: &Tally, token: u32, end: End) {
        if let Some(next) = self.starts.get_mut((tally.slot(token) as usize).saturating_add(1)) {
            self.delivered[*next] = end;
            *next += 1;
        }
    }
}

#[derive(Clone, Copy)]
struct Counter {
    count: u64,
    /// The last that added to the count.
    sequence: u32,
    cells: u32,
}

/// The count of every token at one node.
pub(super) struct Tally {
    joins: u32,
    counters: Vec<Counter>,
    /// By token: its slot if it is an extension, and otherwise [`NONE`].
    slots: Vec<u32>,
    /// The first `len` are the tokens that were seen. There is room for all, and one more.
    seen: Vec<u32>,
    len: usize,
    /// The cells of the items that extend the node, at most.
    frequent_cells: usize,
}

impl Tally {
    const ZERO: Counter = Counter { count: 0, sequence: NONE, cells: 0 };

    pub fn new(Tokens { joins }: Tokens) -> Self {
        let tokens = 2 * joins as usize;
        let (counters, slots, seen) = (vec![Self::ZERO; tokens], vec![NONE; tokens], vec![0; tokens + 1]);
        Self { joins, counters, slots, seen, len: 0, frequent_cells: 0 }
    }

    /// Counts the tokens that follow `ends`, in place of those of the last node.
    pub fn count(&mut self, timeline: &Timeline, cells: &[Cell], ends: &[End]) {
        for &token in &self.seen[..std::mem::take(&mut self.len)] {
            (self.counters[token as usize], self.slots[token as usize]) = (Self::ZERO, NONE);
        }
        for ends in ends.chunk_by(|a, b| timeline.sequence_of(a.element) == timeline.sequence_of(b.element)) {
            let sequence = timeline.sequence_of(ends[0].element);
            let weight = timeline.data.weight(sequence as usize);
            timeline.sweep(cells, ends, |token, _, _| self.add(token, sequence, weight));
        }
    }

    #[inline(always)]
    fn add(&mut self, token: u32, sequence: u32, weight: u64) {
        let counter = &mut self.counters[token as usize];
        self.seen[self.len] = token;
        self.len += usize::from(counter.cells == 0);
        let count = counter.count + weight * u64::from(counter.sequence != sequence);
        *counter = Counter { count, sequence, cells: counter.cells + 1 };
    }

    /// Makes `found` the tokens that reach `min_count`, by ascending count, and gives each its slot.
    pub fn extensions(&mut self, min_count: u64, found: &mut Vec<Extension>) {
        let seen = || self.seen[..self.len].iter().map(|&token| (token, self.counters[token as usize]));
        found.clear();
        let frequent = seen().filter(|(_, counter)| counter.count >= min_count);
        found.extend(frequent.map(|(token, counter)| Extension { count: counter.count, token, slot: 0 }));
        super::walk::put_in_order(found);
        for (extension, slot) in found.iter_mut().zip(0..) {
            (extension.slot, self.slots[extension.token as usize]) = (slot, slot);
        }
        let kept = seen().filter(|&(token, _)| self.extends(token & (self.joins - 1)));
        self.frequent_cells = kept.map(|(_, counter)| counter.cells as usize).sum();
    }

    #[inline(always)]
    pub fn slot(&self, token: u32) -> u32 {
        self.slots[token as usize]
    }

    /// Whether `item` is an extension of either kind.
    #[inline(always)]
    fn extends(&self, item: u32) -> bool {
        self.slot(item) & self.slot(self.joins | item) != NONE
    }
}
