"""The standard kinds of result."""

from basketry.builtin.kinds import changes, logs, offers, sequences, sets, subgroups

KINDS = [*sets.KINDS, *sequences.KINDS, *logs.KINDS, *subgroups.KINDS, *offers.KINDS, *changes.KINDS]
