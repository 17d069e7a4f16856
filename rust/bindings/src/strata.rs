//! Given rules within strata, and with repeat customers.

use basketry_core::strata::{self, Design, Effects, StratifiedRules};
use pyo3::prelude::*;

use crate::arrow::{IdLists, Series};
use crate::data::{Data, optional_ids};
use crate::run::{InputError, run};
use crate::taxonomy::{TaxonomyFields, optional_taxonomy};

/// The fields of Python's `Design`.
#[derive(FromPyObject)]
pub struct DesignFields {
    strata: Option<Series>,
    sizes: Option<Series>,
    customers: Option<Series>,
    is_known: Vec<Series>,
    column_of: Option<Series>,
    taxonomy: Option<TaxonomyFields>,
}

impl DesignFields {
    pub fn with_design<T>(&self, data: &Data, work: impl FnOnce(Design) -> PyResult<T>) -> PyResult<T> {
        let (rows, items) = (data.0.rows().len(), data.0.item_counts().len());
        let groups = data.numbers_by_row(self.strata.as_ref())?;
        let customers = data.numbers_by_row(self.customers.as_ref())?;
        let sizes = self.sizes.as_ref().map(Series::ids).transpose()?;
        let is_known: Vec<Vec<bool>> = self.is_known.iter().map(Series::flags).collect::<PyResult<_>>()?;
        if is_known.iter().map(Vec::len).chain(sizes.map(<[u32]>::len)).any(|len| len != rows) {
            return Err(InputError::new_err("expected a size and a flag for each row"));
        }
        let column_of = self.column_of.as_ref().map(|columns| optional_ids(columns, is_known.len())).transpose()?;
        work(Design {
            groups: &groups,
            sizes: sizes.unwrap_or_default(),
            customers: &customers,
            is_known: &is_known,
            column_of: &column_of.unwrap_or_default(),
            taxonomy: &optional_taxonomy(self.taxonomy.as_ref(), items)?.unwrap_or_default(),
        })
    }
}

/// The data, its design, and the two sides of each rule. A side may be empty.
#[derive(FromPyObject)]
pub struct Rules<'py>(PyRef<'py, Data>, DesignFields, IdLists, IdLists);

impl Rules<'_> {
    fn run<T: Send>(
        &self,
        limits: &Bound<'_, PyAny>,
        work: impl Fn(&StratifiedRules) -> basketry_core::Result<T> + Send + Sync,
    ) -> PyResult<T> {
        let Self(data, design, antecedents, consequents) = self;
        let (data, items) = (&**data, data.0.item_counts().len());
        let (antecedents, consequents) = (antecedents.below(items)?, consequents.below(items)?);
        if antecedents.len() != consequents.len() {
            return Err(InputError::new_err("expected a consequent for each antecedent"));
        }
        design.with_design(data, |design| {
            run(limits, |job| work(&StratifiedRules::new(&data.0, design, antecedents, consequents, job.control)?))
        })
    }

    /// The number of rules, if the data has customers.
    fn len_with_customers(&self) -> PyResult<usize> {
        self.1.customers.as_ref().ok_or_else(|| InputError::new_err("expected a customer for each row"))?;
        Ok(self.2.below(self.0.0.item_counts().len())?.len())
    }
}

#[pyfunction]
pub fn size_classes(sizes: Series) -> PyResult<Series> {
    Ok(sizes.ids()?.iter().map(|&size| strata::size_class(size)).collect())
}

#[pyfunction]
pub fn stratified_counts(rules: Rules, limits: &Bound<'_, PyAny>) -> PyResult<([Series; 2], [Series; 4])> {
    rules.run(limits, |rules| {
        let ((groups, classes), tables): ((Vec<u32>, Vec<u32>), _) = (rules.strata().unzip(), rules.tables()?);
        let sum_of = |quadrants: &[usize]| {
            let sums =
                tables.iter().flatten().map(|table| quadrants.iter().map(|&quadrant| table[quadrant]).sum::<u64>());
            sums.collect()
        };
        Ok(([groups.into(), classes.into()], [&[0][..], &[0, 1], &[0, 2], &[0, 1, 2, 3]].map(sum_of)))
    })
}

#[pyfunction]
pub fn expectations(rules: Rules, limits: &Bound<'_, PyAny>) -> PyResult<[Series; 2]> {
    rules.run(limits, |rules| {
        let (expected, excess): (Vec<f64>, Vec<f64>) = rules.expectations()?.into_iter().unzip();
        Ok([expected.into(), excess.into()])
    })
}

#[pyfunction]
pub fn design_effects(rules: Rules, among: Option<IdLists>, limits: &Bound<'_, PyAny>) -> PyResult<[Series; 3]> {
    let len = rules.len_with_customers()?;
    let among = among.as_ref().map(|lists| lists.below(rules.0.0.item_counts().len())).transpose()?;
    if among.as_ref().is_some_and(|lists| lists.len() != len) {
        return Err(InputError::new_err("expected a generalisation for each rule"));
    }
    rules.run(limits, |rules| {
        let effects = rules.design_effects(among.as_ref())?;
        let column = |of: fn(&Effects) -> &[f64]| effects.iter().flat_map(of).copied().collect();
        let overall = column(|one| std::slice::from_ref(&one.overall));
        Ok([overall, column(|one| &one.association), column(|one| &one.confidence)])
    })
}

#[pyfunction]
pub fn productivities(rules: Rules, negated: Series, limits: &Bound<'_, PyAny>) -> PyResult<Series> {
    let negated = negated.flags()?;
    if negated.len() != rules.len_with_customers()? {
        return Err(InputError::new_err("expected a flag for each rule"));
    }
    rules.run(limits, |rules| rules.productivities(&negated).map(Series::from))
}
