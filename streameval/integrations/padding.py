"""Which rows of a PyTorch loader's batches are repeats, added so that all ranks have as many."""

from __future__ import annotations

from typing import Any, NamedTuple

from torch.utils import data

# A class is known by the `__iter__` that it uses, since a subclass with its own may deal rows in
# any way. They are named in text, so that no library is imported only to be recognised.
_UNPADDED = {"torch.SequentialSampler", "torch.RandomSampler", "accelerate.SeedableRandomSampler"}
_DEALT = {
    "torch.DistributedSampler",
    "torch.ElasticDistributedSampler",
    "torchdata.StatefulDistributedSampler",
    "lightning.DistributedSamplerWrapper",
    "lightning_fabric.DistributedSamplerWrapper",
}
_BATCHED = {"torch.BatchSampler", "torchdata.BatchSampler"}


class Layout(NamedTuple):
    """Where one rank's batches lie in a list of rows whose repeats all come at the end."""

    size: int  # the rows in a full batch
    start: int  # the position of the first batch
    stride: int  # the distance from each batch to the next
    real: int  # the position of the first repeat
    end: int  # the length of the list

    def rows(self, number: int) -> tuple[int, int]:
        """How many rows a batch has, and how many of them come before the repeats."""
        start = self.start + number * self.stride
        size = max(0, min(self.size, self.end - start))
        return size, max(0, min(size, self.real - start))


def _iterated_as(thing: Any) -> str:
    method = getattr(type(thing), "__iter__", None)
    library = getattr(method, "__module__", "").partition(".")[0]
    return f"{library}.{getattr(method, '__qualname__', '').removesuffix('.__iter__')}"


def layout(loader: Any) -> Layout | None:
    """The layout of a loader's batches, or None if it cannot be told."""
    if not getattr(loader, "in_order", True):
        return None
    if _iterated_as(loader) in ("accelerate.DataLoaderDispatcher", "accelerate.SkipDataLoader"):
        return None
    return _of_batches(getattr(loader, "batch_sampler", None))


def _of_batches(batches: Any) -> Layout | None:
    kind = _iterated_as(batches)
    if kind in _BATCHED:
        real = _real_rows(batches.sampler)
        size = batches.batch_size
        return None if real is None else Layout(size, 0, size, real, len(batches.sampler))
    if kind not in ("accelerate.SkipBatchSampler", "accelerate.BatchSamplerShard"):
        return None
    whole = _of_batches(batches.batch_sampler)
    if whole is None:
        return None
    if kind == "accelerate.SkipBatchSampler":
        return whole._replace(start=whole.start + batches.skip_batches * whole.stride)
    if whole.stride != whole.size or batches.batch_size is None:
        return None
    size = whole.size // batches.num_processes if batches.split_batches else whole.size
    stride = size * batches.num_processes
    end = whole.end + stride if batches.even_batches else whole.end
    return Layout(size, size * batches.process_index, stride, whole.real, end)


def _real_rows(sampler: Any) -> int | None:
    kind = _iterated_as(sampler)
    if kind in _UNPADDED:
        return len(sampler)
    if kind not in _DEALT:
        return None
    # The repeats end the list that is dealt out to the ranks in turn.
    skipped = sampler.start_index if kind == "torch.ElasticDistributedSampler" else 0
    return len(range(sampler.rank, len(sampler.dataset) - skipped, sampler.num_replicas))


def may_repeat(loader: Any) -> bool:
    """Whether a `DistributedSampler` of any kind gives the ranks more rows than there are."""
    batches = getattr(loader, "batch_sampler", None)
    sampler: Any = getattr(batches, "sampler", None) or getattr(loader, "sampler", None)
    if not isinstance(sampler, data.DistributedSampler):
        return False
    dataset: Any = sampler.dataset
    return bool(sampler.total_size > len(dataset) - getattr(sampler, "start_index", 0))
