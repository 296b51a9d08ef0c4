"""Tiny models for Lightning and Transformers, and the rows they are evaluated on."""

import lightning
import torch
import transformers
from torch.utils import data

import streameval as se
from streameval.integrations.lightning import LightningMetric
from streameval.integrations.transformers import compute_metrics

ROWS = 37
_RANDOM = torch.Generator().manual_seed(0)
LOGITS = torch.randn(ROWS, 3, generator=_RANDOM)
TRUTH = (LOGITS + torch.randn(ROWS, 3, generator=_RANDOM)).argmax(1)
TOKENS = torch.randint(1, 20, (ROWS, 9), generator=_RANDOM)
QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}


def suite():
    return se.Suite.multiclass(from_logits=True)


def loader(rows=ROWS, kind=data.DataLoader, **options):
    return kind(data.TensorDataset(LOGITS[:rows], TRUTH[:rows]), **{"batch_size": 4, **options})


def trainer(folder=None, package=lightning, **options):
    defaults = {"accelerator": "cpu", "max_epochs": 1, "enable_checkpointing": bool(folder)}
    return package.Trainer(default_root_dir=folder, **{**QUIET, **defaults, **options})


class Echo(lightning.LightningModule):
    """Its input is its output, so the right value of each metric is known before it runs."""

    def __init__(self, metric=None, **options):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))
        self.fitting = LightningMetric(metric or suite(), "train_", **options)
        self.validating = torch.nn.ModuleDict({"all": self.fitting.clone("val_")})
        self.fed, self.epochs = [], []

    def training_step(self, batch, _):
        logits, y = batch
        self.fitting.update(y, logits)
        self.log_dict(self.fitting, on_step=False, on_epoch=True)
        self.fed.append(batch)
        return self.weight * 0

    def on_train_epoch_end(self):
        self.epochs.append(self.fitting.result())

    def validation_step(self, batch, _):
        logits, y = batch
        self.validating["all"].update(y, logits)
        self.log_dict(self.validating["all"])

    test_step = validation_step

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())


def logged(run):
    return {name: value.item() for name, value in run.callback_metrics.items()}


def every_step(folder):
    """A callback that keeps a checkpoint of each step, as `0.ckpt`, `1.ckpt`..."""
    options = {"every_n_train_steps": 1, "save_top_k": -1, "auto_insert_metric_name": False}
    return lightning.pytorch.callbacks.ModelCheckpoint(folder, "{step}", **options)


def causal_model():
    torch.manual_seed(0)
    sizes = {"n_positions": 16, "n_embd": 8, "n_layer": 1, "n_head": 1, "initializer_range": 0.5}
    config = transformers.GPT2Config(
        vocab_size=20, bos_token_id=0, eos_token_id=0, pad_token_id=0, num_labels=3, **sizes
    )
    return transformers.GPT2LMHeadModel(config).eval()


def texts(rows=ROWS):
    """Texts of different lengths, so that batches are padded to different widths."""
    return [
        {"input_ids": TOKENS[i, : 2 + i % 8], "labels": TOKENS[i, : 2 + i % 8]} for i in range(rows)
    ]


def padded(rows):
    pad = torch.nn.utils.rnn.pad_sequence
    inputs, labels = ([row[name] for row in rows] for name in ("input_ids", "labels"))
    return {"input_ids": pad(inputs, True), "labels": pad(labels, True, -100)}


def own_loss(rows=ROWS):
    return causal_model()(**padded(texts(rows))).loss.item()


def causal_trainer(folder, metric=None, preprocess=None, **options):
    arguments = transformers.TrainingArguments(
        folder, use_cpu=True, per_device_eval_batch_size=4, disable_tqdm=True, **options
    )
    return transformers.Trainer(
        causal_model(),
        arguments,
        data_collator=padded,
        train_dataset=texts(),
        eval_dataset=texts(),
        compute_metrics=compute_metrics(metric or se.LogLoss(from_logits=True), shift=True),
        preprocess_logits_for_metrics=preprocess,
    )


class Configured(Echo):
    def __init__(self, metric):
        super().__init__()
        self.save_hyperparameters()
        self.fitting = metric if isinstance(metric, LightningMetric) else LightningMetric(metric)
