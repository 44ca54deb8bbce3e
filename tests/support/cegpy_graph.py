"""Fit a chain event graph with cegpy: python -m tests.support.cegpy_graph FILE SIZE

The model is ours: an empty field is the edge `missing`, every reached situation gets every label
of its variable, and situations merge within a variable alone. Its seconds leave out imports.
"""

import json
import sys
import time
from functools import reduce

import pandas as pd
from cegpy import ChainEventGraph, StagedTree


def fit(people: pd.DataFrame, equivalent_sample_size: float) -> dict[str, float]:
    people = people.fillna("missing")
    rows = set(people.itertuples(index=False, name=None))
    reached = {row[:depth] for row in rows for depth in range(len(row) + 1)}
    situations = sorted(path for path in reached if len(path) < people.shape[1])
    labels = [set(people[column]) for column in people]
    edges = {(*path, label) for path in situations for label in labels[len(path)]}
    tree = StagedTree(people, sampling_zero_paths=sorted(edges - reached) or None)

    def child(vertex: str, label: str) -> str:
        return next(end for _, end, key in tree.out_edges(vertex, keys=True) if key == label)

    groups = [
        [reduce(child, path, tree.root) for path in situations if len(path) == depth]
        for depth in range(len(labels))
    ]
    found = tree.calculate_AHC_transitions(hyperstage=groups, alpha=equivalent_sample_size)
    ChainEventGraph(tree)
    return {"log_score": float(found["Log Likelihood"]), "stages": len(found["Merged Situations"])}


if __name__ == "__main__":
    start = time.perf_counter()
    result = fit(pd.read_csv(sys.argv[1], dtype=str), float(sys.argv[2]))
    print(json.dumps({**result, "seconds": time.perf_counter() - start}))
