//! The second pass: antecedents of several items, grown depth first from their rarest, for all targets at once.
//!
//! A [`Node`] is an antecedent W, with a column for each item that could still extend it (a *partner*) or be
//! its target. Each partner is counted against all the columns. That gives the table of every rule
//! W + partner → target among the rows of W, where it must be significant, and nearly all fail a bound on χ²
//! that takes a few vector instructions. The same counts say which columns the node W + partner needs.

use super::candidates::Proposer;
use super::node::{Column, Node};
use super::ranking::NEVER;
use super::table::LANES;
use super::{Search, Target, in_order};
use crate::bitmap::digits;
use crate::counting::{CommonPairs, Neighbours};
use crate::data::NONE;
use crate::{Claim, Result};

/// Considers every rule whose antecedent has one of the sizes of this pass, which are 2 or more.
///
/// If `common` is given, no rule can be made of other pairs.
pub(super) fn try_sizes(search: &Search, common: Option<&CommonPairs>) -> Result<()> {
    let (items, control) = (search.population.data().item_counts().len(), search.control);
    let mut place_of = vec![NONE; items];
    search.items.iter().zip(0..).for_each(|(&item, place)| place_of[item as usize] = place);
    let state = || {
        let (proposer, claim) = (Proposer::new(search), control.empty_claim());
        let walk = Walk { search, common, place_of: &place_of, proposer, antecedent: Vec::new(), claim };
        // One for the draft of the root, and one for each size but the last.
        let nodes: Vec<Node> = (0..*search.sizes.end()).map(|_| Node::default()).collect();
        (walk, nodes, Neighbours::new(items), vec![NONE; items])
    };
    control.begin_steps(search.items.len());
    in_order(search.items.len(), state, |(walk, nodes, neighbours, column_of), place| {
        walk.antecedent = vec![search.items[place]];
        let (draft, nodes) = nodes.split_first_mut().expect("there are nodes");
        if walk.draft(draft, neighbours, column_of)? && walk.make_root(draft, &mut nodes[0])? {
            walk.descend(nodes)?;
        }
        control.finish_steps(1);
        walk.proposer.submit().map(|()| true)
    })
}

/// One thread's depth-first search.
struct Walk<'g, 's> {
    search: &'g Search<'s>,
    common: Option<&'g CommonPairs<'g>>,
    /// By id, the place in the order of the search; [`NONE`] if the item may not be in an antecedent.
    place_of: &'g [u32],
    proposer: Proposer<'g, 's>,
    antecedent: Vec<u32>,
    claim: Claim<'s>,
}

impl Walk<'_, '_> {
    /// The fewest items in a rule that extends the current antecedent.
    #[inline(always)]
    fn next_size(&self) -> usize {
        (self.antecedent.len() + 1).max(*self.search.sizes.start())
    }

    /// Makes `draft` the node of the antecedent's one item, from its rows. False if nothing can grow from it.
    fn draft(&mut self, draft: &mut Node, neighbours: &mut Neighbours, column_of: &mut [u32]) -> Result<bool> {
        let Search { population, bounds, control, .. } = self.search;
        let (data, taxonomy, first) = (population.data(), population.taxonomy(), self.antecedent[0]);
        let (rows, count) = (population.index().rows(first), data.item_counts()[first as usize]);
        self.proposer.refresh();
        let Some(margin) = bounds.least_margin(self.next_size(), count) else { return Ok(false) };
        if count < self.proposer.least_hits.least || self.passed_required().nth(1).is_some() {
            return Ok(false);
        }
        match self.common {
            Some(pairs) => neighbours.set(pairs.within(first, self.proposer.least_hits.least..u64::MAX)),
            None => neighbours.count(data, rows, control)?,
        }
        draft.reset(count, margin);
        let mut others = Vec::new();
        for &item in neighbours.items().iter().filter(|&&item| neighbours.of(item) >= margin) {
            let mut column = Column { item, count: neighbours.of(item), fewest: [NEVER; 2] };
            if self.passed_required().all(|required| required == item) && taxonomy.may_predict(first, item) {
                column.fewest = [margin; 2];
                self.narrow(&mut column, draft, data.total(), data.item_counts()[item as usize]);
            }
            (if column.is_target() { &mut draft.columns } else { &mut others }).push(column);
        }
        draft.targets = draft.columns.len();
        let wanted = draft.least_hits().max(margin)..=count - margin;
        let place = |column: &Column| self.place_of[column.item as usize];
        let is_partner = |column: &Column| {
            let is_earlier = place(column) < self.place_of[first as usize];
            is_earlier && wanted.contains(&column.count) && taxonomy.may_join(first, column.item)
        };
        draft.columns.extend(others.into_iter().filter(is_partner));
        draft.useful.extend((0..).zip(&draft.columns).filter_map(|(at, column)| is_partner(column).then_some(at)));
        draft.useful.sort_unstable_by_key(|&column| place(&draft.columns[column as usize]));
        if draft.useful.len() + 1 < self.next_size() {
            return Ok(false);
        }
        let items: Vec<u32> = draft.columns.iter().map(|column| column.item).collect();
        draft.table.find_cells(population, rows);
        draft.table.fill(population, rows, &items, column_of, &mut self.claim)?;
        Ok(true)
    }

    /// Makes `root` of the columns of `draft` that vary enough within their strata to be in a significant table.
    /// That rules out most of those that occur only in the biggest baskets.
    fn make_root(&mut self, draft: &mut Node, root: &mut Node) -> Result<bool> {
        let Search { population, bounds, control, .. } = self.search;
        if draft.table.cells.is_empty() {
            std::mem::swap(draft, root);
            std::mem::swap(&mut root.partners, &mut root.useful);
            return Ok(true);
        }
        control.kernel.run(
            #[inline(always)]
            || {
                let ways = self.log_ways(draft);
                let varies = |column: usize| {
                    let item = draft.columns[column].item;
                    !population.follows_cells(&[item]) || bounds.ways_suffice(self.next_size(), ways[column])
                };
                root.reset(draft.count, draft.margin);
                for target in (0..draft.targets).filter(|&target| varies(target)) {
                    root.add(draft.columns[target], target);
                }
                draft.useful.retain(|&partner| varies(partner as usize));
                root.add_partners(draft, |source| draft.columns[source].count);
                let all_rows = draft.table.all_rows();
                root.table.inherit_cells(&draft.table, &all_rows);
                root.table.pack(&draft.table, &all_rows, &root.sources, &mut self.claim, control.kernel)?;
                Ok(root.partners.len() + 1 >= self.next_size())
            },
        )
    }

    /// For each column, the logarithm of the number of ways to place its rows within its own strata.
    ///
    /// A rule is tested in the strata of its target and in those of each other item, so this bounds it in either role.
    #[inline(always)]
    fn log_ways(&self, node: &mut Node) -> Vec<f64> {
        let (bounds, len) = (self.search.bounds, node.columns.len());
        node.together.resize(len.next_multiple_of(LANES), 0);
        // The rows with each column and without it, in the stratum that is not yet complete.
        let (mut ways, mut sums, mut stratum) = (vec![0.0; len], vec![[0; 2]; len], NONE);
        let mut complete = |sums: &mut [[u64; 2]]| {
            for (ways, sums) in ways.iter_mut().zip(sums) {
                let [with, without] = std::mem::take(sums);
                *ways += bounds.log_choose(with + without, with);
            }
        };
        for cell in &node.table.cells {
            node.table.count_all_within(cell.rows.clone(), &mut node.mask, &mut node.together);
            if cell.having != stratum {
                complete(&mut sums);
            }
            sums.iter_mut().zip(&node.together).for_each(|(sums, with)| sums[0] += with);
            if cell.lacking != cell.having {
                complete(&mut sums);
            }
            sums.iter_mut().zip(&node.together).for_each(|(sums, with)| sums[1] += cell.rows.len() as u64 - with);
            stratum = cell.lacking;
        }
        complete(&mut sums);
        ways
    }

    /// The required items that the antecedent lacks and can no longer take. Only the target can be one.
    #[inline(always)]
    fn passed_required(&self) -> impl Iterator<Item = u32> {
        let last = self.place_of[self.antecedent[self.antecedent.len() - 1] as usize];
        let is_passed = move |item: &u32| self.place_of[*item as usize] > last && !self.antecedent.contains(item);
        self.search.query.contains.iter().copied().filter(is_passed)
    }

    /// Raises what a column of `node`, that of the current antecedent, needs as a target. The parent has
    /// `parent_count` rows, `in_parent` of them with the item.
    #[inline(always)]
    fn narrow(&self, column: &mut Column, node: &Node, parent_count: u64, in_parent: u64) {
        let bounds = self.search.bounds;
        for (fewest, negated) in column.fewest.iter_mut().zip([false, true]) {
            let target = Target { item: column.item, negated };
            let (rule, least) =
                (target.outcomes(node.count, column.count), self.proposer.least_hits.of(target).max(*fewest));
            let is_alive = rule.hits >= least
                && rule.misses >= node.margin
                && bounds.item_can_matter(self.antecedent.len(), rule, target.outcomes(parent_count, in_parent));
            *fewest = if is_alive { bounds.fewest_hits(self.next_size(), least, rule) } else { NEVER };
            if *fewest > rule.hits {
                *fewest = NEVER;
            }
        }
    }

    /// Searches below the first of `nodes`. The others are for its descendants.
    fn descend(&mut self, nodes: &mut [Node]) -> Result<()> {
        let (node, deeper) = nodes.split_first_mut().expect("there is a node for each size but the last");
        let (control, size) = (self.search.control, self.antecedent.len() + 1);
        let is_wanted = self.search.sizes.contains(&size);
        let least_chi_squared = self.search.bounds.least_chi_squared(size, node.count);
        let counted = if deeper.is_empty() { node.targets } else { node.columns.len() };
        node.together.resize(counted.next_multiple_of(LANES), 0);
        control.kernel.run(
            #[inline(always)]
            || {
                node.screen.prepare(&node.columns[..node.targets], node.count);
                for place in 0..node.partners.len() {
                    control.check()?;
                    let partner = node.partners[place] as usize;
                    node.table.column(partner, &mut node.mask);
                    self.antecedent.push(node.columns[partner].item);
                    let has_child = !deeper.is_empty() && self.begin_child(node, partner, &mut deeper[0]);
                    if is_wanted || has_child {
                        node.table.count_all(&node.mask, &mut node.together);
                    }
                    if is_wanted {
                        self.screen(node, partner, least_chi_squared)?;
                    }
                    if has_child && self.finish_child(node, partner, &mut deeper[0])? {
                        self.descend(deeper)?;
                    }
                    self.antecedent.pop();
                }
                Ok(())
            },
        )?;
        if deeper.is_empty() { Ok(()) } else { self.proposer.submit() }
    }

    /// Considers the rules of the current antecedent, which is that of `node` with `partner`.
    #[inline(always)]
    fn screen(&mut self, node: &mut Node, partner: usize, least_chi_squared: Option<f64>) -> Result<()> {
        let (count, others) = (node.columns[partner].count as f64, (node.count - node.columns[partner].count) as f64);
        let margin = least_chi_squared.map_or(f64::MIN, |least| (least * count * others / node.count as f64).sqrt());
        // The partner would pass with itself every time.
        let itself = |block: usize| u32::from(partner / LANES == block) << (partner % LANES);
        for block in 0..node.screen.fewest[0].len() / LANES {
            let passing = node.screen.passing::<false>(block, &node.together, count, margin) & !itself(block);
            for lane in digits(passing.into()) {
                self.consider(node, partner, block * LANES + lane, false)?;
            }
        }
        for block in 0..node.screen.fewest[1].len() / LANES {
            let passing = node.screen.passing::<true>(block, &node.together, count, margin);
            for lane in digits(passing.into()) {
                self.consider(node, partner, block * LANES + lane, true)?;
            }
        }
        Ok(())
    }

    /// Proposes one rule, if it may beat the antecedent of `node` both overall and within strata.
    #[inline(always)]
    fn consider(&mut self, node: &mut Node, partner: usize, column: usize, negated: bool) -> Result<()> {
        let Search { population, bounds, ceilings, .. } = self.search;
        let (target, size) = (Target { item: node.columns[column].item, negated }, self.antecedent.len());
        let rule = target.outcomes(node.columns[partner].count, node.together[column]);
        let general = target.outcomes(node.count, node.columns[column].count);
        if ceilings.is_hopeless(target, rule, None)
            || !self.search.may_predict(node.columns[partner].item, target)
            || !bounds.may_be_significant(size, rule.table_within(general))
        {
            return Ok(());
        }
        if !node.table.cells.is_empty() && population.follows_cells(&[target.item]) {
            let x_rows = population.has_size_classes().then_some(&node.mask[..]);
            let moments = node.by_cell.moments(&node.table, [partner, column], x_rows, negated, &mut self.claim)?;
            if moments.least_log_tail(rule.hits, population.log_margin) > bounds.log_critical(size) {
                return Ok(());
            }
        }
        self.proposer.propose(&self.antecedent, target, rule)
    }

    /// Begins to make `child` the node of the current antecedent, which is that of `node` with `partner`.
    /// False if its rows are too few for anything to grow from it.
    #[inline(always)]
    fn begin_child(&self, node: &Node, partner: usize, child: &mut Node) -> bool {
        let count = node.columns[partner].count;
        let Some(margin) = self.search.bounds.least_margin(self.next_size(), count) else { return false };
        child.reset(count, margin);
        true
    }

    /// Gives `child` its columns, once `partner` has been counted. False if nothing can grow from it.
    #[inline(always)]
    fn finish_child(&mut self, node: &mut Node, partner: usize, child: &mut Node) -> Result<bool> {
        self.proposer.refresh();
        // The last level has by far the most nodes, and there the finer bounds cost more than they save.
        let is_last_level = self.antecedent.len() + 1 == *self.search.sizes.end();
        let (count, margin) = (child.count, child.margin);
        let (taxonomy, added) = (self.search.population.taxonomy(), node.columns[partner].item);
        for (source, (parent, &together)) in node.columns[..node.targets].iter().zip(&node.together).enumerate() {
            // The hits must suffice, and the partner must rule out enough misses.
            let needed = |fewest: u64, hits: u64, ruled_out: u64| {
                let is_alive = (hits >= fewest.max(margin)) & (count - hits >= margin) & (ruled_out >= node.margin);
                if is_alive { fewest.max(margin) } else { NEVER }
            };
            let without_partner = parent.count - together;
            let present = needed(parent.fewest[0], together, node.count - count - without_partner);
            let absent = needed(parent.fewest[1], count - together, without_partner);
            let mut column = Column { item: parent.item, count: together, fewest: [present, absent] };
            if !is_last_level && column.is_target() {
                self.narrow(&mut column, child, node.count, parent.count);
            }
            if column.is_target() && taxonomy.may_predict(added, column.item) {
                child.add(column, source);
            }
        }
        if child.columns.is_empty() {
            return Ok(false);
        }
        let may_join = |source: usize| taxonomy.may_join(added, node.columns[source].item);
        child.add_partners(node, |source| if may_join(source) { node.together[source] } else { 0 });
        node.useful.push(partner as u32);
        let is_target = |item| child.columns[..child.targets].iter().any(|column| column.item == item);
        if child.partners.len() + self.antecedent.len() < self.next_size() || !self.passed_required().all(is_target) {
            return Ok(false);
        }
        child.table.inherit_cells(&node.table, &node.mask);
        child.table.pack(&node.table, &node.mask, &child.sources, &mut self.claim, self.search.control.kernel)?;
        Ok(true)
    }
}
