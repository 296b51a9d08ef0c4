"""What each of three real processes does for test_distributed.py: every scene, in order."""

import math
import pickle
import sys
from datetime import timedelta
from pathlib import Path

import numpy as np

import streameval as se
from tests.subjects import MERGEABLE, SINGLES
from tests.training.devices import on_device, queued

WORLD = 3
NESTS = [subject for subject in MERGEABLE if subject not in SINGLES]
SCENES = []


def scene(function):
    SCENES.append(function)
    return function


def filled(m, *arguments):
    m.update(*arguments)
    return m


def share(subject, rank):
    """Unequal shares, of which one is empty."""
    return subject.rows(90).weighted()[[slice(0, 20), slice(0, 0), slice(20, 90)][rank]]


@scene
def every_nest(rank, all_reduce):
    return [all_reduce(share(each, rank).into(each.make())).state_dict() for each in NESTS]


@scene
def twice(rank, all_reduce):
    m = filled(se.MAE(), [rank], [0])
    first, second = all_reduce(m), all_reduce(m)
    first.update(100, 0)
    m.update(3, 0)
    return second.get(), second.n, m.n, all_reduce(m).get()


@scene
def padded_shards(rank, all_reduce):
    import torch
    from torch.utils import data

    from streameval.integrations.torch import with_weights

    pair = torch.distributed.new_group([0, 1])
    if rank == 2:
        return all_reduce(se.MAE(), pair)
    errors, m = torch.tensor([3.0, 0.0, 0.0]), se.MAE()
    sampler = data.DistributedSampler(errors, 2, rank, shuffle=False)
    for batch, w in with_weights(data.DataLoader(errors, batch_size=2, sampler=sampler)):
        m.update(batch, torch.zeros_like(batch), w)
    return all_reduce(m, pair).get()


@scene
def a_rank_with_no_rows(rank, all_reduce):
    return all_reduce(se.ROCAUC() if rank else filled(se.ROCAUC(), [0, 1], [0.25, 0.75])).get()


@scene
def different_classes(rank, all_reduce):
    y_true, y_pred = [("owl", "ant"), ("yak", "yak"), ("ant", "owl")][rank]
    return all_reduce(filled(se.ConfusionMatrix(), y_true, y_pred)).get()


@scene
def a_member_of_a_suite(rank, all_reduce):
    return all_reduce(filled(se.Suite(se.MAE(), se.MaxError()), rank, 0)["max_error"]).get()


@scene
def a_large_histogram(rank, all_reduce):
    rng = np.random.default_rng(rank)
    y_true = rng.random(50_000) < 0.3
    merged = all_reduce(filled(se.ROCAUC(), y_true, rng.normal(y_true)))
    return merged.get(), merged.state_dict()


@scene
def one_seed_on_every_rank(rank, all_reduce):
    return all_reduce(filled(se.Bootstrap(se.Mean(), seed=0), np.arange(50.0))).interval()


@scene
def different_options(rank, all_reduce):
    return all_reduce(se.Huber(delta=2.0 if rank == 2 else 1.0))


@scene
def different_types(rank, all_reduce):
    return all_reduce(se.Rolling(se.MAE()) if rank == 1 else se.MAE())


@scene
def not_an_accumulator(rank, all_reduce):
    return all_reduce(0.5 if rank == 1 else se.MAE())


@scene
def a_pending_error(rank, all_reduce):
    m = queued(se.MAE())
    m.update(on_device([math.nan if rank == 1 else 1.0]), [0.0])
    return all_reduce(m)


@scene
def text_on_one_rank(rank, all_reduce):
    label = "1" if rank == 2 else 1
    return all_reduce(filled(se.ConfusionMatrix(), label, label))


@scene
def rolling(rank, all_reduce):
    return all_reduce(se.Rolling(se.MAE()))


@scene
def a_second_try(rank, all_reduce):
    m = queued(se.MAE())
    m.update(on_device([math.nan if rank == 0 else rank]), [0.0])
    try:
        return all_reduce(m)
    except ValueError:
        return all_reduce(m).get()


def resumed(rank, all_reduce, loaders):
    """Each rank has one row before a checkpoint, which the `loaders` load, and one after."""
    checkpoint = all_reduce(filled(se.Suite(se.MAE()), rank, 0)).state_dict()
    m = se.from_state_dict(checkpoint) if rank in loaders else se.Suite(se.MAE())
    return filled(m, 3 + rank, 0)


@scene
def a_checkpoint_loaded_on_every_rank(rank, all_reduce):
    return all_reduce(resumed(rank, all_reduce, range(WORLD)))


@scene
def a_checkpoint_loaded_on_one_rank(rank, all_reduce):
    m = all_reduce(resumed(rank, all_reduce, [1]))
    return m.get()["mae"], m.n


@scene
def a_running_total_of_reductions(rank, all_reduce):
    first, second = (all_reduce(filled(se.MAE(), [rank] * n, [0] * n)) for n in (1, 2))
    return all_reduce(pickle.loads(pickle.dumps(se.merge([first, second]))))


@scene
def a_reset_result(rank, all_reduce):
    m = resumed(rank, all_reduce, range(WORLD))
    m.reset()
    return all_reduce(filled(all_reduce(m), rank, 0)).n


@scene
def groups_and_then_their_leaders(rank, all_reduce):
    import torch.distributed as dist

    pair, alone, leaders = map(dist.new_group, ([0, 1], [2], [0, 2]))
    m = filled(se.MAE(), [1] * (1 + rank // 2), [0] * (1 + rank // 2))
    local = all_reduce(m, alone if rank == 2 else pair)
    return None if rank == 1 else all_reduce(local, leaders).n


def distributed_tensor(rank, placement):
    import torch
    from torch.distributed import tensor

    mesh = tensor.init_device_mesh("cpu", (WORLD,))
    values = torch.tensor([1.0, 2.0 + rank], requires_grad=True)
    return tensor.DTensor.from_local(values, mesh, [placement(tensor)])


@scene
def a_replicated_tensor(rank, all_reduce):
    from torch.distributed.tensor import Replicate

    shards = distributed_tensor(rank, lambda tensor: tensor.Shard(0))
    whole = shards.redistribute(placements=[Replicate()], async_op=True)
    forms = (whole, whole.bfloat16(), whole.mean(), list(whole), shards.full_tensor())
    return [filled(se.Mean(), form).get() for form in forms]


@scene
def a_sharded_tensor(rank, all_reduce):
    return filled(se.Mean(), distributed_tensor(rank, lambda tensor: tensor.Shard(0)))


@scene
def a_partial_tensor(rank, all_reduce):
    return filled(se.Mean(), distributed_tensor(rank, lambda tensor: tensor.Partial()))


def main(rank, folder):
    import torch.distributed as dist

    from streameval.integrations.torch import all_reduce

    store, patience = (folder / "store").as_uri(), timedelta(seconds=120)
    dist.init_process_group("gloo", store, patience, WORLD, rank)
    outcomes = {}
    for play in SCENES:
        try:
            outcomes[play.__name__] = play(rank, all_reduce)
        except (TypeError, ValueError) as error:
            outcomes[play.__name__] = error
    (folder / f"{rank}.pickle").write_bytes(pickle.dumps(outcomes))
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
