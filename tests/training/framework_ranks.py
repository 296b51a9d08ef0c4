"""What each of two real processes does in Lightning, Transformers and Accelerate."""

import os
import pickle
import sys
from pathlib import Path

import torch
import torch.distributed.nn  # as in examples/train.py, so that the ranks exit cleanly
from accelerate import Accelerator
from torch.utils import data
from torchdata.stateful_dataloader import StatefulDataLoader

import streameval as se
from streameval.integrations.lightning import LightningMetric
from streameval.integrations.torch import all_reduce, with_weights
from tests.training import models
from tests.training.models import Echo, loader

SCENES = []


def scene(function):
    SCENES.append(function)
    return function


def pair(folder=None, **options):
    return models.trainer(folder, devices=2, strategy="ddp", **options)


@scene
def two_epochs(folder):
    run, model = pair(max_epochs=2), Echo()
    run.fit(model, loader(shuffle=True), loader())
    return models.logged(run), [epoch.n for epoch in model.epochs]


@scene
def a_last_batch_that_is_all_padding(folder):
    return pair().test(Echo(), loader(9), verbose=False)[0]


@scene
def a_sampler_of_the_users(folder):
    return pair().validate(Echo(), loader(sampler=range(9)), verbose=False)[0]


@scene
def some_of_the_batches(folder):
    return pair(limit_val_batches=2).validate(Echo(), loader(), verbose=False)[0]


class TwoLoaders(Echo):
    def __init__(self):
        super().__init__()
        each = (LightningMetric(se.GroupBy(se.Mean())) for _ in range(2))
        self.means = torch.nn.ModuleList(each)

    def validation_step(self, batch, _, dataloader_idx):
        logits, y = batch
        self.means[dataloader_idx](logits[:, 0], w=y + 1, by={"all": ["rows"] * len(y)})


@scene
def two_loaders(folder):
    model = TwoLoaders()
    pair().validate(model, [loader(), loader(11)], verbose=False)
    return [mean.result().total().get() for mean in model.means]


class Doubling(Echo):
    def validation_step(self, batch, _):
        super().validation_step([torch.cat([each, each]) for each in batch], _)


@scene
def reshaped_batches(folder):
    return pair().validate(Doubling(), loader(), verbose=False)


@scene
def padding_kept(folder):
    return pair().validate(Doubling(drop_padding=False), loader(), verbose=False)[0]


class Batches(data.BatchSampler):
    def __iter__(self):
        return reversed(list(super().__iter__()))


@scene
def unknown_batches(folder):
    batches = Batches(data.DistributedSampler(range(models.ROWS), 2, 0), 4, False)
    run = pair(use_distributed_sampler=False)
    return run.validate(Echo(), loader(batch_size=1, batch_sampler=batches), verbose=False)


def resumed(folder, kind):
    pair(folder, callbacks=models.every_step(folder)).fit(Echo(), loader(kind=kind))
    model = Echo()
    pair(max_epochs=2).fit(model, loader(kind=kind), ckpt_path=folder / "2.ckpt")
    return model.epochs


@scene
def resumed_with_a_stateful_loader(folder):
    return resumed(folder / "stateful", StatefulDataLoader)


@scene
def resumed_with_a_plain_loader(folder):
    return resumed(folder / "plain", data.DataLoader)


@scene
def resumed_after_max_steps(folder):
    first, second, run = Echo(), Echo(), pair(max_steps=2)
    run.fit(first, loader())
    run.save_checkpoint(folder / "stopped.ckpt")
    pair(max_steps=5, max_epochs=-1).fit(second, loader(), ckpt_path=folder / "stopped.ckpt")
    return [epoch.n for epoch in first.epochs + second.epochs]


@scene
def transformers_trainer(folder):
    runs = [models.causal_trainer(folder, batch_eval_metrics=each) for each in (False, True)]
    return [run.evaluate()["eval_log_loss"] for run in runs for _ in range(2)]


@scene
def accelerate(folder):
    batches, epochs = with_weights(Accelerator(cpu=True).prepare(loader(shuffle=True))), []
    for _ in range(2):
        metric = models.suite()
        for (logits, y), w in batches:
            metric.update(y, logits, w)
        epochs.append(all_reduce(metric))
    return epochs


def main(folder):
    outcomes = {}
    for play in SCENES:
        try:
            outcomes[play.__name__] = play(folder)
        except ValueError as error:
            outcomes[play.__name__] = error
    (folder / f"{os.environ['RANK']}.pickle").write_bytes(pickle.dumps(outcomes))
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
