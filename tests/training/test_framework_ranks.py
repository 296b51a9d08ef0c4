"""Lightning, Transformers and Accelerate on two real processes, which pad 37 rows to more."""

import pickle
import subprocess
import sys

import pytest

import streameval as se
from tests.checks import assert_close, assert_same, fed
from tests.training.conftest import LOOPBACK, ROOT, TORCHRUN

pytestmark = pytest.mark.engine


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("frameworks")


@pytest.fixture(scope="module")
def outcome(folder):
    """What a scene of `framework_ranks.py` returned or raised, which both ranks agree on."""
    command = [sys.executable, *TORCHRUN, "-m", "tests.training.framework_ranks", folder]
    done = subprocess.run(
        command, cwd=ROOT, env=LOOPBACK, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    first, second = (pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in (0, 1))

    def agreed(scene):
        assert isinstance(first[scene], Exception) or repr(first[scene]) == repr(second[scene])
        assert type(first[scene]) is type(second[scene])
        return first[scene]

    return agreed


def of_rows(models, rows):
    return fed(models.suite(), models.TRUTH[rows], models.LOGITS[rows])


def test_lightning_logs_the_value_of_the_37_rows(outcome, models):
    logged, counts = outcome("two_epochs")
    whole = of_rows(models, slice(None))
    assert logged == pytest.approx(whole.flat("train_") | whole.flat("val_"), rel=1e-12)
    assert counts == [37, 37]


@pytest.mark.parametrize(
    ("scene", "rows"),
    [
        ("a_last_batch_that_is_all_padding", range(9)),
        ("a_sampler_of_the_users", range(9)),
        ("some_of_the_batches", range(16)),
        ("padding_kept", [*range(37), 0]),
    ],
)
def test_exactly_the_repeated_rows_are_left_out(outcome, models, scene, rows):
    assert outcome(scene) == pytest.approx(of_rows(models, list(rows)).flat("val_"), rel=1e-6)


def test_each_loader_has_its_own_padding_which_weights_and_keys_lose_too(outcome, models):
    means = [fed(se.Mean(), models.LOGITS[:n, 0], models.TRUTH[:n] + 1).get() for n in (37, 11)]
    assert_close(outcome("two_loaders"), means)


@pytest.mark.parametrize("scene", ["reshaped_batches", "unknown_batches"])
def test_padding_that_cannot_be_told_is_refused_on_every_rank(outcome, scene):
    assert "drop_padding=False" in str(outcome(scene))


def test_an_epoch_resumed_on_two_ranks_counts_each_row_once(outcome, models):
    first, second = outcome("resumed_with_a_stateful_loader")
    assert_same(first, of_rows(models, slice(None)))
    assert_same(second, first)


def test_a_loader_that_starts_again_never_reaches_its_padding(outcome):
    assert [epoch.n for epoch in outcome("resumed_with_a_plain_loader")] == [5 * 8, 37]
    assert outcome("resumed_after_max_steps") == [2 * 8, 3 * 8]


def test_the_rows_of_two_ranks_are_resumed_by_one(outcome, models, folder):
    model = models.Echo()
    models.trainer().fit(model, models.loader(), ckpt_path=folder / "plain/2.ckpt")
    assert model.epochs[0].n == 2 * 8 + sum(len(y) for _, y in model.fed)


def test_transformers_gives_the_models_own_loss(outcome, models):
    assert_close(outcome("transformers_trainer"), [models.own_loss()] * 4, 1e-6)


def test_a_loader_that_accelerate_prepared_counts_each_row_once_an_epoch(outcome, models):
    first, second = outcome("accelerate")
    assert_same(first, of_rows(models, slice(None)))
    assert_same(second, first)
