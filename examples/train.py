"""Train a digit classifier, with metrics for each epoch and checkpoints that keep them.

    python examples/train.py
    torchrun --standalone --nproc-per-node 2 examples/train.py

Add `--checkpoint digits.pt --stop-at-step 30` to stop in the middle of an epoch. Run again with
only `--checkpoint digits.pt`, and it prints what a run that never stopped would have.

Needs PyTorch, and scikit-learn for its copy of the UCI handwritten digits.
"""

import argparse
import os
from itertools import islice
from pathlib import Path

import torch
import torch.distributed as dist

# PyTorch imports this by itself later. It would then keep the process group's threads alive until
# the exit, where they can abort the process.
import torch.distributed.nn
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset, random_split

import streameval as se
from streameval.integrations.torch import all_reduce, with_weights

RANK, WORLD = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
HAS_GPUS = torch.cuda.device_count() >= int(os.environ.get("LOCAL_WORLD_SIZE", 1))
DEVICE = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if HAS_GPUS else "cpu")
CHECKPOINT_EVERY = 10  # steps


def loaders() -> list[DataLoader]:
    """This rank's share of the training rows and of the validation rows."""
    images, digits = load_digits(return_X_y=True)
    rows = TensorDataset(torch.tensor(images / 16, dtype=torch.float32), torch.tensor(digits))
    parts = random_split(rows, [1400, 397], torch.Generator().manual_seed(0))
    return [DataLoader(part, 32, sampler=DistributedSampler(part, WORLD, RANK)) for part in parts]


def new_metrics() -> se.Suite:
    """A suite ranks by its first member, so log loss picks the best epoch."""
    return se.Suite(se.LogLoss(), se.Accuracy(), se.F1(average="macro"), from_logits=True)


class Run:
    """Everything that a checkpoint holds."""

    def __init__(self) -> None:
        torch.manual_seed(0)
        self.model = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10)).to(DEVICE)
        self.optimizer = torch.optim.Adam(self.model.parameters(), lr=0.01)
        self.training = new_metrics()  # this rank's rows of the epoch so far
        self.best = new_metrics()  # all the validation rows of the best epoch
        self.step = 0

    def save(self, path: Path) -> None:
        state = {
            "model": self.model.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "training": all_reduce(self.training).state_dict(),  # so every rank must call save
            "best": self.best.state_dict(),
            "step": self.step,
            "world": WORLD,
        }
        if RANK == 0:
            draft = path.with_name(path.name + ".tmp")
            torch.save(state, draft)
            draft.replace(path)

    def load(self, path: Path) -> None:
        state = torch.load(path, map_location="cpu", weights_only=True)
        if state["world"] != WORLD:
            raise SystemExit(f"{path} counts its steps for {state['world']} ranks, not {WORLD}")
        self.model.load_state_dict(state["model"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.best.load_state_dict(state["best"])
        self.step = state["step"]
        if RANK == 0:  # these are the rows of all ranks, so only one may take them back
            self.training.load_state_dict(state["training"])

    @torch.no_grad()
    def end_epoch(self, epoch: int, loader: DataLoader) -> None:
        metrics = new_metrics()
        self.model.eval()
        for (images, digits), w in with_weights(loader):
            metrics.update(digits, self.model(images.to(DEVICE)), w)
        self.model.train()
        training, validation = all_reduce(self.training), all_reduce(metrics)
        self.training.reset()
        improved = validation.is_better_than(self.best)  # the same on every rank
        if improved:
            self.best = validation
        if RANK == 0:
            values = training.flat("train/") | validation.flat("val/")
            shown = " ".join(f"{name}={value:.4f}" for name, value in values.items())
            print(f"epoch {epoch} rows={training.n}+{validation.n} {shown}" + " best" * improved)


def train(epochs: int, checkpoint: Path | None, stop_at_step: int | None) -> None:
    run, (training, validation) = Run(), loaders()
    if checkpoint and checkpoint.exists():
        run.load(checkpoint)
    model = nn.parallel.DistributedDataParallel(run.model) if WORLD > 1 else run.model
    for epoch in range(run.step // len(training), epochs):
        training.sampler.set_epoch(epoch)
        for (images, digits), w in islice(with_weights(training), run.step % len(training), None):
            images, digits = images.to(DEVICE), digits.to(DEVICE)
            logits = model(images)
            run.optimizer.zero_grad()
            nn.functional.cross_entropy(logits, digits).backward()
            run.optimizer.step()
            run.training.update(digits, logits, w)  # no detach(), cpu() or item()

            run.step += 1
            ended, stopping = run.step % len(training) == 0, run.step == stop_at_step
            if ended:
                run.end_epoch(epoch + 1, validation)
            if checkpoint and (ended or stopping or run.step % CHECKPOINT_EVERY == 0):
                run.save(checkpoint)
            if stopping:
                return
    if RANK == 0:
        print(f"\nThe best epoch, on the validation rows:\n{run.best}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a digit classifier.")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--checkpoint", type=Path, help="resume from this file, and save to it")
    parser.add_argument("--stop-at-step", type=int, help="stop there, as a pre-empted job would")
    arguments = parser.parse_args()

    if HAS_GPUS:
        torch.cuda.set_device(DEVICE)
    if WORLD > 1:
        dist.init_process_group("nccl" if HAS_GPUS else "gloo")
    train(arguments.epochs, arguments.checkpoint, arguments.stop_at_step)
    if WORLD > 1:
        dist.barrier()
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
