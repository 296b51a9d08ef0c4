"""Score shards in a pool of processes, and merge the small states that they send back.

    python examples/multiprocessing_shards.py

Each worker makes its own rows here, where yours would read a file. No row leaves its process.
"""

import argparse
import multiprocessing
import pickle
from collections.abc import Iterator
from functools import partial

import numpy as np

import streameval as se

BATCH = 100_000


def read(shard: int, rows: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A shard's clicks and predicted click probabilities, in batches. Its rate is its own."""
    rng = np.random.default_rng(shard)
    for start in range(0, rows, BATCH):
        odds = rng.normal(-3 + shard % 4 / 2, 1.5, min(BATCH, rows - start))
        clicked = rng.random(len(odds)) < 1 / (1 + np.exp(-odds))
        yield clicked, 1 / (1 + np.exp(-odds - rng.normal(0, 0.5, len(odds))))


def score(template: se.Accumulator, rows: int, shard: int) -> se.Accumulator:
    """Runs in a worker."""
    state = template.fresh(shard=shard)
    for clicked, probability in read(shard, rows):
        state.update(clicked, probability)
    return state


def evaluate(template: se.Accumulator, shards: int, rows: int) -> se.Accumulator:
    total = template.fresh()
    with multiprocessing.get_context("spawn").Pool(min(shards, 4)) as pool:
        # Merging each state as it comes keeps this process's memory flat.
        for state in pool.imap(partial(score, template, rows), range(shards)):
            total.merge(state)
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description="Score shards in a pool of processes.")
    parser.add_argument("--shards", type=int, default=8)
    parser.add_argument("--rows", type=int, default=1_000_000, help="in each shard")
    arguments = parser.parse_args()

    total = evaluate(se.Suite.binary(), arguments.shards, arguments.rows)
    print(total)
    print(f"\n{total.n:,} rows, in a state of {len(pickle.dumps(total)) / 1000:,.0f} kB")
    print("The exact AUC lies between {:.6f} and {:.6f}".format(*total["roc_auc"].bounds()))


if __name__ == "__main__":
    main()
