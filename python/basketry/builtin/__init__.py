"""The standard components, as a plugin like any other: it imports only what a third party may.

Each hook imports what it provides, so that a call imports only the kinds that it uses.
"""

from basketry import Connector, Kind, Measure, Miner, Reader, RuleGenerator, Step, Writer, hookimpl


@hookimpl
def basketry_miners() -> list[Miner]:
    """The standard miners."""
    from basketry.builtin.miners import MINERS

    return MINERS


@hookimpl
def basketry_rule_generators() -> list[RuleGenerator]:
    """The standard rule generator."""
    from basketry.builtin.generators import confidence

    return [confidence]


@hookimpl
def basketry_measures() -> list[Measure]:
    """The standard measures."""
    from basketry.builtin.measures import MEASURES

    return MEASURES


@hookimpl
def basketry_readers() -> list[Reader]:
    """The standard formats of data."""
    from basketry.builtin.readers import READERS

    return READERS


@hookimpl
def basketry_connectors() -> list[Connector]:
    """The standard places that are not files."""
    from basketry.builtin.lakes import lake

    return [lake]


@hookimpl
def basketry_steps() -> list[Step]:
    """The standard analyses."""
    from basketry.builtin.steps import STEPS

    return STEPS


@hookimpl
def basketry_writers() -> list[Writer]:
    """The standard formats of results."""
    from basketry.builtin.writers import WRITERS

    return WRITERS


@hookimpl
def basketry_kinds() -> list[Kind]:
    """The standard kinds of result."""
    from basketry.builtin.kinds import KINDS

    return KINDS
