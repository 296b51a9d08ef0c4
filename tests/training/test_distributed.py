"""`all_reduce` across real processes over gloo, and the padding of `DistributedSampler`."""

import pickle
import subprocess
import sys

import pytest

import streameval as se
from tests.checks import assert_same
from tests.training import ranks
from tests.training.conftest import LOOPBACK, ROOT

pytestmark = pytest.mark.engine


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """For each scene of `ranks.py`, what each rank returned or raised. A hang ends in a timeout."""
    folder = tmp_path_factory.mktemp("ranks")
    command = [sys.executable, "-m", ranks.__name__]
    processes = [
        subprocess.Popen([*command, str(rank), folder], cwd=ROOT, env=LOOPBACK)
        for rank in range(ranks.WORLD)
    ]
    try:
        assert [process.wait(240) for process in processes] == [0] * ranks.WORLD
    finally:
        for process in processes:
            process.kill()
    each = [pickle.loads(path.read_bytes()) for path in sorted(folder.glob("*.pickle"))]
    return {name: [outcome[name] for outcome in each] for name in each[0]}


def agreed(results):
    assert results == [results[0]] * ranks.WORLD
    return results[0]


def test_every_rank_gets_the_same_state_as_merging_in_one_process(outcomes):
    for subject, state in zip(ranks.NESTS, agreed(outcomes["every_nest"]), strict=True):
        template = subject.make()
        shards = [ranks.share(subject, i).into(template.fresh(i)) for i in range(ranks.WORLD)]
        assert_same(se.from_state_dict(state), se.merge(shards))


def test_the_local_state_is_left_alone_so_that_nothing_counts_twice(outcomes):
    assert agreed(outcomes["twice"]) == (1, 3, 2, 2)


def test_padded_shards_count_each_row_once(outcomes):
    assert outcomes["padded_shards"][:2] == [1, 1]


def test_a_rank_outside_the_group_is_refused(outcomes):
    assert "not in the group" in str(outcomes["padded_shards"][2])


def test_ranks_with_no_rows_get_the_value_of_the_rest(outcomes):
    assert agreed(outcomes["a_rank_with_no_rows"]) == 1


def test_ranks_may_see_different_classes(outcomes):
    expected = {"ant": {"owl": 1}, "owl": {"ant": 1}, "yak": {"yak": 1}}
    assert agreed(outcomes["different_classes"]) == expected


def test_a_member_of_a_suite_can_be_reduced_alone(outcomes):
    assert agreed(outcomes["a_member_of_a_suite"]) == 2


def test_a_compacted_histogram_is_identical_on_every_rank(outcomes):
    value, state = agreed(outcomes["a_large_histogram"])
    assert value == pytest.approx(0.7602, abs=0.005)  # of two unit normals that lie 1 apart
    assert se.from_state_dict(state).n == 150_000


def test_a_bootstrap_may_have_the_same_seed_on_every_rank(outcomes):
    low, high = agreed(outcomes["one_seed_on_every_rank"])
    assert high - low == pytest.approx(2 * 1.96 * 14.43 / 150**0.5, rel=0.2)


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        ("different_options", "ranks 0 and 2: Huber's delta is 1.0 in one and 2.0"),
        ("different_types", "ranks 0 and 1: one is MAE and the other Rolling"),
        ("not_an_accumulator", "takes an accumulator, not a float"),
        ("a_pending_error", "y_true at row 0 is nan"),
        ("text_on_one_rank", "text and numbers cannot be mixed"),
        ("rolling", "snapshot()"),
        ("a_checkpoint_loaded_on_every_rank", "ranks 0 and 1 both hold the rows of an earlier"),
        ("a_running_total_of_reductions", "ranks 0 and 1 both hold the rows of an earlier"),
        ("a_sharded_tensor", "full_tensor()"),
        ("a_partial_tensor", "full_tensor()"),
    ],
)
def test_a_fault_on_one_rank_raises_on_all(outcomes, scene, message):
    for outcome in outcomes[scene]:
        assert isinstance(outcome, Exception)
        assert message in str(outcome)


def test_other_ranks_are_told_which_one_had_the_invalid_batch(outcomes):
    first, culprit, last = outcomes["a_pending_error"]
    assert isinstance(culprit, se.InvalidRow)
    assert "failed on rank 1" in str(first) == str(last)


def test_after_an_invalid_batch_is_reported_the_next_call_succeeds(outcomes):
    assert agreed(outcomes["a_second_try"]) == 1.5


def test_an_earlier_result_may_be_reduced_again_if_its_rows_count_once(outcomes):
    assert agreed(outcomes["a_checkpoint_loaded_on_one_rank"]) == (2.5, 6)
    assert agreed(outcomes["a_reset_result"]) == 3
    assert outcomes["groups_and_then_their_leaders"] == [4, None, 4]


def test_a_replicated_dtensor_is_read(outcomes):
    assert agreed(outcomes["a_replicated_tensor"]) == [2] * 5


def test_without_a_process_group_the_result_is_a_copy():
    from streameval.integrations.torch import all_reduce

    m = ranks.filled(se.MAE(), 3, 0)
    result = all_reduce(m)
    result.update(1, 0)
    assert (m.get(), result.get()) == (3, 2)


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("batch_size", [1, 2, 5])
@pytest.mark.parametrize(("rows", "world"), [(1, 4), (3, 8), (10, 1), (10, 3), (12, 4), (13, 4)])
def test_weights_count_each_row_once_and_keep_ranks_in_step(
    torch, rows, world, batch_size, shuffle
):
    from streameval.integrations.torch import with_weights

    data, seen, steps = torch.utils.data, torch.zeros(rows), set()
    for rank in range(world):
        sampler = data.DistributedSampler(range(rows), world, rank, shuffle)
        sampler.set_epoch(5)
        batches = list(with_weights(data.DataLoader(range(rows), batch_size, sampler=sampler)))
        steps.add(len(batches))
        for batch, w in batches:
            seen.index_add_(0, batch, w)
    assert (seen.tolist(), len(steps)) == ([1] * rows, 1)


def test_loaders_that_repeat_nothing_get_weights_of_one(torch):
    from streameval.integrations.torch import with_weights

    data = torch.utils.data
    dropping = data.DistributedSampler(range(11), 2, 1, drop_last=True)
    for options in ({}, {"shuffle": True}, {"drop_last": True}, {"sampler": dropping}):
        for batch, w in with_weights(data.DataLoader(range(11), 3, **options)):
            assert w.tolist() == [1] * len(batch)


@pytest.mark.parametrize(
    "options",
    [
        {"sampler": [0, 1, 0]},
        {"batch_sampler": [[0, 1]]},
        {"batch_size": None},
        {"in_order": False},
    ],
)
def test_a_loader_whose_padding_cannot_be_told_is_refused(torch, options):
    from streameval.integrations.torch import with_weights

    with pytest.raises(ValueError, match="cannot tell"):
        with_weights(torch.utils.data.DataLoader(range(3), **options))


def test_a_loader_that_may_resume_anywhere_or_deal_in_its_own_way_is_refused(torch):
    from accelerate.data_loader import DataLoaderDispatcher
    from torchdata.stateful_dataloader import StatefulDataLoader

    from streameval.integrations.torch import with_weights

    class Backwards(torch.utils.data.DistributedSampler):
        def __iter__(self):
            return reversed(list(super().__iter__()))

    accelerator_state()
    for loader in (
        torch.utils.data.DataLoader(range(3), sampler=Backwards(range(3), 2, 1)),
        StatefulDataLoader(range(3)),
        DataLoaderDispatcher(range(3)),
    ):
        with pytest.raises(ValueError, match="cannot tell"):
            with_weights(loader)


def accelerator_state():
    from accelerate import Accelerator

    return Accelerator(cpu=True)


def times_seen(torch, loaders, rows):
    """The weight that each row gets from all the ranks, in each of two epochs."""
    from streameval.integrations.torch import with_weights

    seen = torch.zeros(2, rows)
    for batches in map(with_weights, loaders):
        for epoch in seen:
            for batch, w in batches:
                epoch.index_add_(0, batch, w)
        assert len(batches) == len(batches.loader)
    assert seen[0].equal(seen[1])
    return seen[0].tolist()


@pytest.mark.parametrize("start", [0, 1, 5])
def test_the_elastic_sampler_counts_each_of_its_rows_once(torch, start):
    from torch.distributed.elastic.utils.data import ElasticDistributedSampler

    samplers = [ElasticDistributedSampler(range(13), 3, rank, start) for rank in range(3)]
    loaders = [torch.utils.data.DataLoader(range(13), 2, sampler=each) for each in samplers]
    assert times_seen(torch, loaders, 13) == [0] * start + [1] * (13 - start)


@pytest.mark.parametrize("even_batches", [False, True])
@pytest.mark.parametrize("split_batches", [False, True])
@pytest.mark.parametrize("world", [1, 2, 3])
def test_loaders_that_accelerate_prepared_count_each_row_once(
    torch, world, split_batches, even_batches
):
    from accelerate.data_loader import prepare_data_loader, skip_first_batches

    accelerator_state()
    options = {"split_batches": split_batches, "even_batches": even_batches}
    for rows in range(1, 40):
        whole = torch.utils.data.DataLoader(range(rows), 6)
        loaders = [prepare_data_loader(whole, None, world, i, **options) for i in range(world)]
        assert times_seen(torch, loaders, rows) == [1] * rows
        first = 6 if split_batches else 6 * world
        if rows > first:
            resumed = [skip_first_batches(loader, 1) for loader in loaders]
            assert times_seen(torch, resumed, rows) == [0] * first + [1] * (rows - first)
