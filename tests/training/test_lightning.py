"""`LightningMetric` inside Lightning's own loops, callbacks and checkpoints, on one process."""

import copy
import pickle
import subprocess
import sys

import pytest

import streameval as se
from tests.checks import assert_close, assert_same, fed
from tests.training.conftest import ROOT

pytestmark = [pytest.mark.engine, pytest.mark.filterwarnings("ignore:::lightning")]


def of_rows(models, rows=slice(None)):
    return fed(models.suite(), models.TRUTH[rows], models.LOGITS[rows])


def test_each_epoch_logs_its_own_rows_without_those_of_the_sanity_check(models):
    run, model = models.trainer(max_epochs=2), models.Echo()
    run.fit(model, models.loader(20), models.loader())
    expected = of_rows(models, slice(20)).flat("train_") | of_rows(models).flat("val_")
    assert models.logged(run) == pytest.approx(expected, rel=1e-12)
    assert [epoch.n for epoch in model.epochs] == [20, 20]


def test_on_step_logs_the_batch_and_on_epoch_all_of_them(models):
    class Stepping(models.Echo):
        def __init__(self):
            super().__init__()
            self.loss = models.LightningMetric(se.LogLoss(from_logits=True))

        def training_step(self, batch, _):
            logits, y = batch
            self.loss(y, logits)
            self.fitting(y_true=y, y_pred=logits)
            self.log("single", self.loss, on_step=True, on_epoch=True)
            self.log("member", self.fitting["log_loss"], on_step=True, on_epoch=True)
            self.log_dict(self.fitting, on_step=True, on_epoch=True)
            return self.weight * 0

    run = models.trainer()
    run.fit(Stepping(), models.loader(36))
    last, whole = (of_rows(models, rows).get()["log_loss"] for rows in (slice(32, 36), slice(36)))
    for name in ("single", "member", "train_log_loss"):
        assert_close([models.logged(run)[name + end] for end in ("_step", "_epoch")], [last, whole])


def test_monitors_go_on_past_epochs_that_predict_one_class(models, tmp_path):
    from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint

    class Learning(models.Echo):
        def validation_step(self, batch, _):
            logits, y = batch
            guesses = {2: logits.argmax(1), 3: y}.get(self.current_epoch, y * 0)
            super().validation_step((guesses, y), _)

    best = ModelCheckpoint(tmp_path, monitor="val_mcc", mode="max")
    stopping = EarlyStopping("val_mcc", patience=3, mode="max")
    run = models.trainer(tmp_path, max_epochs=20, callbacks=[best, stopping])
    run.fit(Learning(se.MCC()), models.loader(4), models.loader())
    assert (run.current_epoch, best.best_model_score) == (7, 1)
    assert "epoch=3" in best.best_model_path


@pytest.mark.parametrize("step", [1, 9])
def test_an_epoch_resumed_within_counts_each_row_once(models, tmp_path, step):
    from torchdata.stateful_dataloader import StatefulDataLoader

    saving = models.trainer(tmp_path, callbacks=models.every_step(tmp_path))
    saving.fit(models.Echo(), models.loader(kind=StatefulDataLoader))
    model, path = models.Echo(), tmp_path / f"{step}.ckpt"
    models.trainer(max_epochs=2).fit(model, models.loader(kind=StatefulDataLoader), ckpt_path=path)
    assert len(model.epochs) == 2
    for epoch in model.epochs:
        assert_same(epoch, of_rows(models))


@pytest.mark.parametrize(
    "when",
    [{}, {"every_n_train_steps": 10}, {"save_on_train_epoch_end": False}],
    ids=["after the epoch", "after its last batch", "after validation"],
)
def test_the_rows_of_a_finished_epoch_stay_out_of_the_next(models, tmp_path, when):
    from lightning.pytorch.callbacks import ModelCheckpoint

    last = ModelCheckpoint(tmp_path, **when)
    loaders = models.loader(), models.loader(8)
    models.trainer(tmp_path, callbacks=last).fit(models.Echo(), *loaders)
    run, model = models.trainer(max_epochs=2), models.Echo()
    run.fit(model, *loaders, ckpt_path=last.best_model_path)
    assert {epoch.n for epoch in model.epochs} == {37}
    assert_close(models.logged(run)["val_log_loss"], of_rows(models, slice(8)).get()["log_loss"])


def test_only_resuming_takes_the_rows_of_a_checkpoint(models, tmp_path):
    model = models.Echo()
    models.trainer(tmp_path, callbacks=models.every_step(tmp_path)).fit(model, models.loader(8))
    assert models.Echo.load_from_checkpoint(tmp_path / "1.ckpt").fitting.metric.n == 0
    model.fitting.update(models.TRUTH, models.LOGITS)
    assert list(model.state_dict()) == ["weight"]


@pytest.mark.parametrize("wrapped", [False, True], ids=["an accumulator", "a LightningMetric"])
def test_a_metric_among_the_hyperparameters_loads_empty_in_a_new_process(models, tmp_path, wrapped):
    from lightning.pytorch.loggers import CSVLogger

    metric = models.LightningMetric(models.suite()) if wrapped else models.suite()
    run = models.trainer(
        tmp_path, callbacks=models.every_step(tmp_path), logger=CSVLogger(tmp_path)
    )
    run.fit(models.Configured(metric), models.loader(8))
    code = (
        "import sys; from tests.training.models import Configured\n"
        "print(Configured.load_from_checkpoint(sys.argv[1], weights_only=True).fitting)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, tmp_path / "1.ckpt"], cwd=ROOT, capture_output=True, text=True
    )
    assert "'log_loss': nan} (n=0)" in done.stdout, done.stderr


def test_a_run_that_failed_leaves_no_rows_in_the_next(models):
    model = models.Echo()
    with pytest.raises(se.InvalidRow):
        batches = [(models.LOGITS, models.TRUTH), (models.LOGITS, models.TRUTH + 9)]
        models.trainer().validate(model, iter(batches))
    (logged,) = models.trainer().validate(model, models.loader(8), verbose=False)
    assert logged == pytest.approx(of_rows(models, slice(8)).flat("val_"))


def test_rows_of_two_stages_or_loaders_are_not_mixed(models):
    shared = models.Echo()
    shared.validating["all"] = shared.fitting
    with pytest.raises(ValueError, match="rows of training, and was given rows of validation"):
        models.trainer().fit(shared, models.loader(), models.loader())

    class OneForBoth(models.Echo):
        def validation_step(self, batch, _, dataloader_idx):
            super().validation_step(batch, _)

    with pytest.raises(ValueError, match="loader 0, and was given rows of validation loader 1"):
        models.trainer().validate(OneForBoth(), [models.loader(), models.loader()])


def test_the_trainer_of_pytorch_lightning_is_found_too(models):
    import pytorch_lightning

    from streameval.integrations.lightning_trainer import current_step

    class Watching(pytorch_lightning.LightningModule):
        def validation_step(self, batch, number):
            steps.append(current_step()[2:])

    steps = []
    models.trainer(package=pytorch_lightning).validate(Watching(), models.loader(8))
    assert steps == [(0, "validation loader 0"), (1, "validation loader 0")]


def test_a_compiled_model_logs_the_same(models, torch):
    run = models.trainer()
    run.validate(torch.compile(models.Echo(), backend="eager"), models.loader(), verbose=False)
    assert models.logged(run) == pytest.approx(of_rows(models).flat("val_"), rel=1e-12)


@pytest.mark.parametrize("twin", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_keeps_the_rows_and_shares_none(models, twin):
    metric = models.LightningMetric(se.Suite(se.MAE(), se.R2()))
    metric.update([3.0], [0.0])
    other = twin(metric)
    other.update([1.0], [0.0])
    assert (metric["mae"].compute(), other["mae"].compute()) == (3, 2)
    assert (other["mae"].higher_is_better, other["r2"].higher_is_better) == (False, True)


def test_several_values_come_as_a_dict_and_cannot_be_logged_as_one(models):
    metric = models.LightningMetric(se.Suite(se.Recall(average=None)), "val_")
    assert metric([0, 1, 1], [0, 1, 0]) == {"val_recall/0": 1, "val_recall/1": 0.5}
    with pytest.raises(ValueError, match=r"log_dict\(metric.compute\(\)\)"):
        metric["recall"].compute()


def test_a_window_of_rows_is_refused_at_once(models):
    with pytest.raises(ValueError, match="no common order"):
        models.LightningMetric(se.Rolling(se.MAE()))
