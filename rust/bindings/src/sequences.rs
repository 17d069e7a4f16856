//! Sequential patterns and rules, and the test of order.

use std::borrow::Cow;

use basketry_core::data::Transactions;
use basketry_core::sequences::matching::{Matcher, Spacing, Wanted};
use basketry_core::sequences::order::{self, Order, OrderQuery, Orders};
use basketry_core::sequences::rules::{self, SequentialQuery};
use basketry_core::sequences::{self, Events, Query, Sequences};
use basketry_core::{Control, Lists};
use pyo3::prelude::*;

use crate::arrow::{Cells, IdLists, Series, check_ids, core_offsets};
use crate::data::Data;
use crate::mining::{RuleFields, price_of, rule_columns};
use crate::run::{InputError, Job, run_search};

/// The fields of Python's `Histories`.
#[derive(FromPyObject)]
pub struct Histories {
    data: Py<Data>,
    customers: Series,
    ticks: Series,
}

/// The transactions, with the customer and the time of each.
type Rows<'h> = (&'h Transactions, Cow<'h, [u32]>, &'h [i64]);

impl Histories {
    pub fn items(&self) -> usize {
        self.data.get().0.item_counts().len()
    }

    /// A number for each row, with `NONE` for a null; or none.
    pub fn numbers<'s>(&self, numbers: Option<&'s Series>) -> PyResult<Cow<'s, [u32]>> {
        self.data.get().numbers_by_row(numbers)
    }

    /// The same with no null.
    pub fn groups<'s>(&self, groups: Option<&'s Series>) -> PyResult<&'s [u32]> {
        self.numbers(groups).and(groups.map_or(Ok(&[]), Series::ids))
    }

    pub fn run<T: Send>(
        &self,
        limits: &Bound<'_, PyAny>,
        work: impl Fn(&Events, &Job) -> basketry_core::Result<T> + Sync,
    ) -> PyResult<T> {
        let (data, customers, times) = self.rows()?;
        run_search(limits, |job| work(&Events::new(data, &customers, times, job.control)?, job))
    }

    pub fn rows(&self) -> PyResult<Rows<'_>> {
        let (data, times) = (self.data.get(), self.ticks.integers()?);
        let customers = data.numbers_by_row(Some(&self.customers))?;
        if times.len() != customers.len() {
            return Err(InputError::new_err("expected a time for each row"));
        }
        Ok((&data.0, customers, times))
    }

    fn matching<T: Send>(
        &self,
        spacing: SpacingFields,
        limits: &Bound<'_, PyAny>,
        work: impl Fn(&Matcher, &Events) -> basketry_core::Result<T> + Sync,
    ) -> PyResult<T> {
        self.run(limits, |events, job| {
            work(&Matcher::new(&spacing.sequences(events, job.control)?, job.control)?, events)
        })
    }

    /// The two sides of some rules, if they have only items of the data.
    fn sides<'s>(&self, antecedents: &'s IdLists, consequents: &'s IdLists) -> PyResult<[Lists<'s>; 2]> {
        let sides = [antecedents.below(self.items())?, consequents.below(self.items())?];
        let is_aligned = sides[0].len() == sides[1].len();
        if is_aligned { Ok(sides) } else { Err(InputError::new_err("expected a consequent for each antecedent")) }
    }
}

/// The fields of Python's `SequenceQuery` that say what it is to have a pattern.
#[derive(Clone, Copy, Default, FromPyObject)]
pub struct SpacingFields {
    consecutive: bool,
    merge_repeats: bool,
    max_gap: Option<u64>,
    within: Option<u64>,
}

impl SpacingFields {
    fn sequences<'d>(self, events: &Events<'d>, control: &'d Control) -> basketry_core::Result<Sequences<'d>> {
        let sequences = events.sequences(control)?;
        if self.consecutive || self.merge_repeats {
            sequences.into_steps(self.merge_repeats, control)
        } else {
            Ok(sequences)
        }
    }

    fn pattern<'w>(self, offsets: &[i64], itemsets: &'w Lists, place: usize) -> Wanted<'w> {
        let Self { consecutive, max_gap, within, .. } = self;
        let itemsets = (offsets[place]..offsets[place + 1]).map(|itemset| itemsets.get(itemset as usize)).collect();
        Wanted::Pattern { itemsets, spacing: Spacing { consecutive, max_gap, within } }
    }
}

/// Its other fields.
#[derive(FromPyObject)]
pub struct SequenceFields {
    min_count: u64,
    top_k: Option<usize>,
    closed: bool,
    min_size: usize,
    max_size: Option<usize>,
    contains: Vec<u32>,
}

#[pyfunction]
pub fn mine_sequences(
    histories: Histories,
    fields: Bound<'_, PyAny>,
    labels: Cells,
    price: (f64, f64),
    limits: &Bound<'_, PyAny>,
) -> PyResult<[Series; 3]> {
    let SequenceFields { min_count, top_k, closed, min_size, max_size, contains } = fields.extract()?;
    let spacing @ SpacingFields { consecutive, max_gap, within, .. } = fields.extract()?;
    labels.check_len(histories.items())?;
    if closed && max_gap.is_some() {
        return Err(InputError::new_err("closed patterns cannot have a limit on their gaps"));
    }
    let (sizes, top_k) = (min_size.max(1)..=max_size.unwrap_or(usize::MAX).max(1), top_k.map(|k| k.max(1)));
    let query = Query {
        top_k,
        closed,
        consecutive,
        max_gap,
        within,
        sizes,
        contains,
        ..Query::new(min_count.clamp(1, 1 << 62))
    };
    histories.run(limits, |events, job| {
        let found = sequences::mine(&spacing.sequences(events, job.control)?, &query, price_of(price), job.control)?;
        let (items, nesting) = rayon::join(|| labels.picked(&found), || found.nesting());
        let (patterns, itemsets) = nesting?;
        let patterns = Series::list(core_offsets(patterns), Series::list(core_offsets(itemsets), items?).0);
        Ok([patterns, found.sizes().into(), found.counts().into()])
    })
}

#[pyfunction]
pub fn mine_sequential_rules(
    histories: Histories,
    fields: Bound<'_, PyAny>,
    within: Option<u64>,
    price: (f64, f64),
    limits: &Bound<'_, PyAny>,
) -> PyResult<[Series; 5]> {
    let query = SequentialQuery {
        min_count: fields.getattr("min_count")?.extract::<u64>()?.clamp(1, 1 << 62),
        within,
        rules: fields.extract::<RuleFields>()?.query(histories.items())?,
        contains: fields.getattr("contains")?.extract()?,
    };
    histories.run(limits, |events, job| {
        rules::mine(&events.sequences(job.control)?, &query, price_of(price), job.control).map(rule_columns)
    })
}

#[pyfunction]
pub fn count_sequences(
    histories: Histories,
    sequences: Series,
    spacing: SpacingFields,
    limits: &Bound<'_, PyAny>,
) -> PyResult<Series> {
    let (offsets, itemsets) = sequences.list_parts()?;
    let itemsets = IdLists::new(&itemsets)?;
    let itemsets = itemsets.below(histories.items())?;
    let wanted = |place| spacing.pattern(&offsets, &itemsets, place);
    histories.matching(spacing, limits, |matcher, _| matcher.counts(offsets.len() - 1, wanted).map(Series::from))
}

#[pyfunction]
pub fn cover_sequences(
    histories: Histories,
    sequences: Series,
    spacing: SpacingFields,
    bytes_per_row: f64,
    limits: &Bound<'_, PyAny>,
) -> PyResult<Series> {
    let (offsets, itemsets) = sequences.list_parts()?;
    let itemsets = IdLists::new(&itemsets)?;
    let itemsets = itemsets.below(histories.items())?;
    let wanted = |place| spacing.pattern(&offsets, &itemsets, place);
    histories.matching(spacing, limits, |matcher, events| {
        Ok(as_rows(matcher.covers(offsets.len() - 1, wanted, bytes_per_row)?, events))
    })
}

/// Lists of sequences, as the first row of each.
pub fn as_rows(mut sequences: Lists, events: &Events) -> Series {
    let rows = events.first_rows();
    sequences.items.to_mut().iter_mut().for_each(|sequence| *sequence = rows[*sequence as usize]);
    sequences.into()
}

#[pyfunction]
pub fn count_sequential_rules(
    histories: Histories,
    antecedents: IdLists,
    consequents: IdLists,
    within: Option<u64>,
    limits: &Bound<'_, PyAny>,
) -> PyResult<[Series; 3]> {
    let [x, y] = histories.sides(&antecedents, &consequents)?;
    histories.matching(SpacingFields::default(), limits, |matcher, _| {
        let rule = |place| Wanted::Rule { antecedent: x.get(place), consequent: y.get(place), within };
        Ok([matcher.counts(x.len(), rule)?, matcher.side_counts(&x)?, matcher.side_counts(&y)?].map(Series::from))
    })
}

#[pyfunction]
pub fn cover_sequential_rules(
    histories: Histories,
    antecedents: IdLists,
    consequents: IdLists,
    within: Option<u64>,
    bytes_per_row: f64,
    limits: &Bound<'_, PyAny>,
) -> PyResult<[Series; 2]> {
    let [x, y] = histories.sides(&antecedents, &consequents)?;
    histories.matching(SpacingFields::default(), limits, |matcher, events| {
        let applying = matcher.covers(x.len(), |place| Wanted::Items(x.get(place)), bytes_per_row)?;
        let rule = |place| Wanted::Rule { antecedent: x.get(place), consequent: y.get(place), within };
        Ok([applying, matcher.covers(x.len(), rule, bytes_per_row)?].map(|sequences| as_rows(sequences, events)))
    })
}

/// The fields of Python's `_OrderQuery`.
#[derive(FromPyObject)]
pub struct OrderFields {
    antecedent: Series,
    consequent: Series,
    within: Option<u64>,
    log_critical: f64,
    period_starts: Option<Vec<i64>>,
    top_k: Option<usize>,
}

#[pyfunction]
pub fn discover_orders(
    histories: Histories,
    owners: Option<Series>,
    fields: OrderFields,
    price: (f64, f64),
    limits: &Bound<'_, PyAny>,
) -> PyResult<([Series; 6], usize, usize)> {
    let OrderFields { antecedent, consequent, within, log_critical, period_starts, top_k } = fields;
    let ids = |side: Series| check_ids(side.ids()?, histories.items()).and(side.ids()).map(<[u32]>::to_vec);
    let (antecedent, consequent) = (ids(antecedent)?, ids(consequent)?);
    let query = OrderQuery { within, log_critical, antecedent, consequent, period_starts, top_k };
    let owners = histories.numbers(owners.as_ref())?;
    let Orders { accepted: found, due_to_customers, due_to_calendar } = histories.run(limits, |events, job| {
        let owners = events.by_sequence(&owners);
        order::discover(&events.sequences(job.control)?, &owners, &query, price_of(price), job.control)
    })?;
    let items = |item: fn(&Order) -> u32| found.iter().map(|one| [item(one)]).collect::<Lists>().into();
    let counts = |count: fn(&Order) -> u64| found.iter().map(count).collect();
    let floats = |float: fn(&Order) -> f64| found.iter().map(float).collect();
    let columns = [
        items(|one| one.first),
        items(|one| one.second),
        counts(|one| one.forward),
        counts(|one| one.backward),
        floats(|one| one.median_gap),
        floats(|one| one.log_p),
    ];
    Ok((columns, due_to_customers, due_to_calendar))
}
