import basketry as bk
import pytest
from basketry.testing import check_step


@pytest.mark.parametrize("mirrors_only", [False, True])
def test_equal_to_its_definition(mirrors_only):
    def expected(_, rules):
        first = {}
        for row, (left, right) in enumerate(rules["antecedent", "consequent"].rows()):
            first.setdefault(frozenset(map(frozenset, [left, right]) if mirrors_only else left + right), row)
        return rules[list(first.values())]

    check_step("one_per_itemset", arguments={"mirrors_only": mirrors_only}, expected=expected)


def test_a_rule_and_its_negation_are_two_findings():
    rules = bk.mine_rules([["a", "b"], ["a", "b"], ["a"], ["c"]], min_count=2).head(1)
    both = rules.with_columns(negated=False).vstack(rules.with_columns(negated=True))
    assert bk.get_step("one_per_itemset")(both).equals(both)
