"""The peer's side of logs.py, which runs this with a Parquet file and the steps of a funnel."""

import json
import os
import sys
import time

os.environ["RETENTIONEERING_NO_TRACK"] = "1"

import pandas as pd
from retentioneering import Eventstream

path, *steps = sys.argv[1:]
frame = pd.read_parquet(path)
# The first round is a warm-up, as on our side.
for rows in (frame.head(50_000).copy(), frame):
    times = [time.perf_counter()]
    stream = Eventstream(rows, {"path_cols": ["session_id"]})
    times.append(time.perf_counter())
    matrix = stream.transition_graph_data(edge_weight="count")
    times.append(time.perf_counter())
    funnel = stream.funnel_data(steps)
    times.append(time.perf_counter())

events = sorted(frame["event"].unique())
pairs = [[a, b, int(matrix.loc[a, b])] for a in events for b in events if matrix.loc[a, b]]
seconds = {name: times[place + 1] - times[place] for place, name in enumerate(["load", "next_steps", "funnel"])}
print(json.dumps([[pairs, [step["unique_paths"] for step in funnel["steps"]]], seconds]))
