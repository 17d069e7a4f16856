//! `basketry._core`: converts Polars series, releases the GIL and maps errors. No algorithm is here.
//!
//! The Python signatures are documented in `python/basketry/_core/_native.pyi`.

#[cfg(target_os = "linux")]
mod allocator;
mod arrow;
mod columns;
mod compare;
mod data;
mod discovery;
mod judging;
mod labels;
mod logs;
mod mining;
mod numbering;
mod objects;
mod recommender;
mod run;
mod sequences;
mod source;
mod strata;
mod subgroups;
mod taxonomy;
mod utility;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::columns::{are_among, lifts, list_sizes, nest, quotients, repeated, rounded_products, unite};
    #[pymodule_export]
    use crate::compare::{compare_items, compare_links, mean_values_by_side};
    #[pymodule_export]
    use crate::data::Data;
    #[pymodule_export]
    use crate::discovery::{customer_sums_of_part, discover_rules, tables_of_part, test_in_parts, test_rules};
    #[pymodule_export]
    use crate::judging::{against_generalisations, chi_squared_tail, fisher_log_p, recommend};
    #[pymodule_export]
    use crate::labels::{are_plain, attach_labels, find_ids};
    #[pymodule_export]
    use crate::logs::{count_funnel, count_next_steps, cover_precursors, discover_precursors, measure_precursors};
    #[pymodule_export]
    use crate::mining::{apriori, apriori_trace, census, counts_from_closed, generate_rules, put_in_order, search};
    #[pymodule_export]
    use crate::numbering::{count_rows, number_rows, number_texts, run_numbers};
    #[pymodule_export]
    use crate::objects::Baskets;
    #[pymodule_export]
    use crate::recommender::{Names, Recommender, fit_recommender};
    #[pymodule_export]
    use crate::run::{HeldMemory, Memory, available_cores, kernels};
    #[pymodule_export]
    use crate::sequences::{
        count_sequences, count_sequential_rules, cover_sequences, cover_sequential_rules, discover_orders,
        mine_sequences, mine_sequential_rules,
    };
    #[pymodule_export]
    use crate::strata::{design_effects, expectations, productivities, size_classes, stratified_counts};
    #[pymodule_export]
    use crate::subgroups::{are_new_subgroups, covers, cut_points, discover_subgroups, estimate_subgroups};
    #[pymodule_export]
    use crate::taxonomy::allowed_rules;
    #[pymodule_export]
    use crate::utility::{itemset_values, mine_high_utility, sales};

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
