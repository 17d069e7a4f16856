"""The standard kinds of result."""

from basketry.builtin.kinds import offers, sequences, sets, subgroups

KINDS = [*sets.KINDS, *sequences.KINDS, *subgroups.KINDS, *offers.KINDS]
