"""A source of data in parts, for tests."""

import pickle
from collections import defaultdict
from functools import reduce

import basketry as bk
import polars as pl


def sent(value):
    return pickle.loads(pickle.dumps(value))


class Listed(bk.Partitioned):
    """Parts in a list. Everything is pickled, as it would be on its way to another machine."""

    def __init__(self, parts, **options):
        self.held, self.passes = parts, []
        super().__init__(bk.Control(), **options)

    def fold_parts(self, work, merge, control):
        self.passes.append("fold")
        return reduce(sent(merge), (sent(sent(work)(part, control)) for part in self.held))

    def shuffle_parts(self, split, gather, control):
        self.passes.append("shuffle")
        frames = defaultdict(list)
        for part in self.held:
            for key, frame in sent(split)(part, control):
                frames[key].append(frame)
        return [sent(gather)(key, pl.concat(some), control) for key, some in frames.items()]
