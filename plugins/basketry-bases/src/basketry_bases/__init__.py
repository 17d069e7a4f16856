"""Small bases of patterns: the miner `hyperclique` and the rule generator `minimal`."""

import basketry as bk

from basketry_bases.hypercliques import hyperclique
from basketry_bases.minimal_rules import minimal

__all__ = ["hyperclique", "minimal"]


@bk.hookimpl
def basketry_miners() -> list[bk.Miner]:
    """The miner of hyperclique patterns."""
    return [hyperclique]


@bk.hookimpl
def basketry_rule_generators() -> list[bk.RuleGenerator]:
    """The generator of minimal non-redundant rules."""
    return [minimal]
