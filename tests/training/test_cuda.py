"""PyTorch's side of the GPU queue.

Tests that take `gpu` run twice: on CUDA where there is one, and on CPU tensors that pose as CUDA
ones. Those that take `meta` run on tensors with no values, for which any look at a value raises.
"""

import contextlib
import gc
import math
import sys
import weakref
from types import SimpleNamespace

import pytest

import streameval as se
from streameval.device import cuda as transports
from streameval.device import staging
from tests.checks import assert_same, fed

pytestmark = pytest.mark.engine


@pytest.fixture
def no_driver(torch, monkeypatch):
    """Replaces the three calls that need a CUDA driver. Events pass only when waited for."""
    event = SimpleNamespace(query=lambda: False, synchronize=lambda: None)
    stream = SimpleNamespace(record_event=lambda: event)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda device: stream)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor.clone())
    return event


@pytest.fixture
def posing(torch, no_driver):
    class Posing(torch.Tensor):
        is_cuda = True

        def to(self, *arguments, **options):
            result = super().to(*arguments, **options)
            return result.as_subclass(torch.Tensor).clone() if arguments == ("cpu",) else result

    def put(tensor):
        return tensor.clone().as_subclass(Posing)

    return SimpleNamespace(put=put, without_waiting=contextlib.nullcontext, tolerance=1e-6)


@pytest.fixture(params=["posing", "cuda"])
def gpu(request):
    return request.getfixturevalue(request.param)


def all_of_logits(**options):
    members = se.Accuracy(), se.TopKAccuracy(3), se.Perplexity(), se.Brier(), se.CalibrationError()
    return se.Suite(*members, from_logits=True, **options)


def tokens(torch):
    y_true = torch.randint(3000, (3, 9))
    y_true[:, 7:] = -100
    return y_true, torch.randn(3, 9, 3000)


def pixels(torch):
    masks = torch.randint(19, (2, 32, 40), dtype=torch.uint8)
    masks[:, 0] = 255
    return masks, torch.randn(2, 19, 32, 40)


def classes(torch, count=200):
    return torch.randint(count, (256,)), torch.randn(256, count).round(decimals=1)


# Each is an accumulator and its (y_true, y_pred).
WORK = {
    "regression": (se.Suite.regression, lambda torch: torch.randn(2, 256)),
    "binary": (se.Suite.binary, lambda torch: (torch.rand(256) < 0.3, torch.rand(256))),
    "columns": (lambda: se.PerColumn(se.R2()), lambda torch: torch.randn(2, 256, 3)),
    "few classes": (all_of_logits, lambda torch: classes(torch, 4)),
    "one against rest": (lambda: se.ROCAUC(average="macro", from_logits=True), classes),
    "argmax alone": (se.ConfusionMatrix, classes),
    "logits": (all_of_logits, classes),
    "named columns": (lambda: all_of_logits(labels=range(199, -1, -1)), classes),
    "probabilities": (
        lambda: se.Suite(se.LogLoss(), se.Brier(), se.TopKAccuracy(3)),
        lambda torch: (classes(torch)[0], classes(torch)[1].softmax(1)),
    ),
    "tokens": (lambda: all_of_logits(class_axis=-1, ignore_label=-100), tokens),
    "pixels": (lambda: se.Jaccard(average="macro", class_axis=1, ignore_label=255), pixels),
    "tags": (
        lambda: se.F1(average="macro", multilabel=True, threshold=0.5),
        lambda torch: (torch.rand(256, 200) < 0.3, torch.rand(256, 200)),
    ),
    "ranked lists": (
        lambda: se.Suite.ranking(5),
        lambda torch: (torch.randint(3, (256, 200)), torch.randn(256, 200)),
    ),
    "one relevant item": (lambda: se.Suite.ranking(5), classes),
}
each_work = pytest.mark.parametrize(("make", "draw"), WORK.values(), ids=WORK)

# These reach the host as partial states, once they are long enough.
PARTIAL = {
    "regression": WORK["regression"],
    "binary": (
        lambda: se.Suite(
            se.ROCAUC(max_bins=256), se.F1(threshold=0.5), se.Brier(), se.CalibrationError()
        ),
        WORK["binary"][1],
    ),
    "logits": (lambda: all_of_logits(class_axis=1, ignore_label=255), pixels),
    "pixels": WORK["pixels"],
    "log loss of pixels": (
        lambda: se.Suite.multiclass(from_logits=True, class_axis=1, ignore_label=255),
        pixels,
    ),
    "predicted labels": (
        lambda: se.Jaccard(average="macro", labels=range(19), flatten=True, ignore_label=255),
        lambda torch: (pixels(torch)[0], pixels(torch)[1].argmax(1)),
    ),
}
each_partial = pytest.mark.parametrize(("make", "draw"), PARTIAL.values(), ids=PARTIAL)


def widened(tensor):
    """In float64 the host's softmax is exact."""
    return tensor.double() if tensor.is_floating_point() else tensor


def narrowed(tensor):
    return tensor.bfloat16() if tensor.is_floating_point() else tensor


@each_partial
def test_partial_states_need_no_waiting_and_name_an_invalid_row(
    torch, gpu, always_partial, make, draw
):
    batch = [narrowed(tensor) for tensor in draw(torch)]
    m, expected = make(), make()
    expected.update(*map(widened, batch))
    good, bad = ([gpu.put(tensor) for tensor in batch] for _ in range(2))
    with gpu.without_waiting():
        m.update(*good)
        for tensor in good:
            tensor.zero_()
    assert sum(host.nbytes for host in m._state.queue.stager.fetched) < 10_000
    bad[1].view(-1)[200] = math.nan if bad[1].is_floating_point() else 19
    with pytest.raises(se.InvalidRow, match="y_pred at row 200"):
        m.update(*bad)
        m.get()
    assert_same(m, expected, gpu.tolerance)


@each_work
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_update_does_not_wait_and_its_tensors_may_be_overwritten(torch, gpu, make, draw, dtype):
    y_true, y_pred = draw(torch)
    batch = y_true, y_pred.to(getattr(torch, dtype)), torch.arange(len(y_true)) % 3
    m, expected = make(), make()
    for _ in range(3):
        expected.update(*map(widened, batch))
        tensors = [gpu.put(tensor) for tensor in batch]
        with gpu.without_waiting():
            m.update(*tensors)
            for tensor in tensors:
                tensor.zero_()
    assert m._state.queue is not None
    assert_same(m, expected, gpu.tolerance)


@pytest.mark.parametrize("labels", [None, range(199, -1, -1)])
def test_host_tensors_beside_device_ones_are_copied_at_once(torch, gpu, labels):
    y_true, logits = classes(torch)
    w = torch.rand(256).bfloat16()
    m, expected = all_of_logits(labels=labels), all_of_logits(labels=labels)
    expected.update(y_true, widened(logits), w)
    logits = gpu.put(logits)
    with gpu.without_waiting():
        m.update(y_true, logits, w)
    y_true.zero_(), w.zero_()
    assert_same(m, expected, gpu.tolerance)


@pytest.mark.parametrize("truth_on_device", [True, False])
@pytest.mark.parametrize("work", ["regression", "logits", "tags", "ranked lists"])
def test_compare_does_not_wait_for_any_model(torch, gpu, work, truth_on_device):
    make, draw = WORK[work]
    m, expected = (se.Compare(make(), ["old", "new"]) for _ in range(2))
    y_true, models = draw(torch)[0], {name: draw(torch)[1] for name in ("new", "old")}
    expected.update(y_true, {name: widened(tensor) for name, tensor in models.items()})
    y_true = gpu.put(y_true) if truth_on_device else y_true
    models = {name: gpu.put(tensor) for name, tensor in models.items()}
    with gpu.without_waiting():
        m.update(y_true, models)
        for tensor in models.values():
            tensor.zero_()
    assert m._state.queue.stager.size > 0
    assert_same(m, expected, gpu.tolerance)


def test_a_scalar_loss_is_queued_without_its_graph(torch, gpu):
    class Sentinel:
        pass

    loss = gpu.put(torch.tensor([1.0, 3.0])).requires_grad_().mean()
    loss.grad_fn.metadata["sentinel"] = sentinel = Sentinel()
    alive, m = weakref.ref(sentinel), se.Mean()
    with gpu.without_waiting():
        m.update(loss, 3)
        m.update(loss.bfloat16() * 3, torch.tensor(1.0).bfloat16())
    del loss, sentinel
    gc.collect()
    assert alive() is None
    assert m.get() == 3


@pytest.mark.parametrize("mode", ["autocast", "inference_mode"])
def test_the_callers_modes_do_not_change_the_result(torch, gpu, mode):
    batch = classes(torch)
    m, expected = all_of_logits(), all_of_logits()
    expected.update(*map(widened, batch))
    batch = [gpu.put(tensor) for tensor in batch]
    with torch.autocast(batch[0].device.type) if mode == "autocast" else torch.inference_mode():
        m.update(*batch)
    assert_same(m, expected, gpu.tolerance)


@pytest.mark.parametrize("make", [se.MAE, lambda: se.Rolling(se.MedianAE(), 1000)])
def test_pinned_memory_is_reused_across_sizes_types_layouts_and_modes(torch, gpu, make):
    m, expected = make(), make()
    for step in range(60):
        dtype = (torch.float32, torch.bfloat16)[step // 7 % 2]
        batch = torch.randn(5 + step // 5 % 2, 2).to(dtype)
        expected.update(*batch.T)
        batch = gpu.put(batch)
        with torch.inference_mode(step % 4 == 0), gpu.without_waiting():
            m.update(batch[:, 0], batch[:, 1])
        if step % 3:
            assert_same(m, expected)


@pytest.mark.parametrize("truth", [200, -1, 2**40, math.nan])
def test_a_truth_out_of_range_is_an_invalid_row_and_not_a_device_assert(torch, gpu, truth):
    y_true, logits = classes(torch)
    wrong = torch.cat([y_true[:-1], torch.tensor([truth])])
    m = all_of_logits()
    m.update(gpu.put(y_true), gpu.put(logits))
    with pytest.raises(se.InvalidRow, match="y_true at row 255"):
        m.update(gpu.put(wrong), gpu.put(logits))
        m.get()
    m.update(gpu.put(y_true), gpu.put(logits))
    assert m.n == 512


@pytest.mark.parametrize("score", [math.nan, math.inf])
def test_the_devices_argmax_does_not_hide_an_invalid_score(torch, gpu, score):
    y_true, logits = classes(torch)
    logits[7, 100] = score
    m = se.Accuracy(on_invalid="skip")
    m.update(gpu.put(y_true), gpu.put(logits))
    assert (m.n, m.skipped) == (255, 1)


@pytest.mark.parametrize("rows", [256, 70_000])
@pytest.mark.parametrize("transform", ["compile", "grad", "functionalize"])
def test_update_inside_a_compiled_or_transformed_step(
    torch, no_driver, monkeypatch, transform, rows
):
    def step(logits):
        doubled = 2 * logits
        m.update(y_true, doubled)
        return doubled.sum()

    m, expected = (se.Suite.multiclass(from_logits=True) for _ in range(2))
    y_true, logits = torch.randint(9, (rows,)), torch.randn(rows, 9)
    if transform == "compile":
        torch.compiler.reset()
        step = torch.compile(step, backend="eager")
    else:
        step = getattr(torch.func, transform)(step)
    no_driver.query = lambda: True
    with monkeypatch.context() as patch:
        patch.setattr(torch.Tensor, "is_cuda", True, raising=False)
        for _ in range(3):
            step(logits)
    assert m._state.queue is not None
    assert_same(m, fed(expected, y_true.repeat(3), 2 * logits.repeat(3, 1).double()), 1e-6)


def test_capture_in_a_cuda_graph_is_refused(torch, posing, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
    m = se.Mean()
    with pytest.raises(RuntimeError, match="CUDA graph"):
        m.update(posing.put(torch.ones(2)))
    assert m.n == 0


@pytest.fixture
def meta(torch, no_driver, monkeypatch):
    """Meta tensors count as CUDA ones, under a watch that fails on any call that would wait."""
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch.utils._pytree import tree_leaves

    def tensors(values):
        return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor)]

    class Watch(TorchDispatchMode):
        fetched = largest = most_doubles = 0

        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            options = options or {}
            given = tensors([arguments, options])
            assert len({tensor.device for tensor in given}) <= 1, f"{operation} copies and waits"
            if given and options.get("device", given[0].device) != given[0].device:
                assert options.get("non_blocking"), f"{operation} waits for its copy"
                if given[0].is_meta:
                    self.fetched += given[0].nbytes
                    return torch.zeros(given[0].shape, dtype=given[0].dtype)
            result = operation(*arguments, **options)
            if not (operation.is_view or operation._schema.is_mutable):
                self.largest = max(self.largest, 0, *(each.nbytes for each in tensors(result)))
                doubles = [each.numel() for each in tensors(result) if each.dtype == torch.float64]
                self.most_doubles = max([self.most_doubles, *doubles])
            return result

    monkeypatch.setattr(torch.Tensor, "is_cuda", property(lambda self: self.is_meta), raising=False)
    no_driver.synchronize = lambda: pytest.fail("the host waited for an event")
    return Watch()


@each_work
@pytest.mark.parametrize("truth_on", ["meta", "cpu"])
def test_the_device_code_makes_no_call_that_waits(torch, meta, make, draw, truth_on):
    y_true, y_pred = draw(torch)
    batch = y_true.to(truth_on), y_pred.bfloat16().to("meta"), torch.ones(len(y_true)).to("meta")
    with meta:
        make().update(*batch)
    assert meta.fetched > 0


@each_partial
def test_partial_states_make_no_call_that_waits(torch, meta, always_partial, make, draw):
    batch = [narrowed(tensor).to("meta") for tensor in draw(torch)]
    with meta:
        make().update(*batch)
    assert 0 < meta.fetched < 10_000


def test_a_batch_of_segmentation_sends_only_its_pairs(torch, meta):
    scores = torch.empty(8, 19, 512, 1024, device="meta")
    y_true = scores.argmax(1)
    with meta:
        se.Jaccard(average="macro", class_axis=1).update(y_true, scores)
    assert meta.fetched == 8 * (19 * 19 + 5)


WAITING = {
    "item": lambda x: x.sum().item(),
    "truth value": lambda x: bool(x.any()),
    "mask": lambda x: x[x > 0],
    "unique": lambda x: x.unique(),
    "copy to the host": lambda x: x.cpu(),
    "index from the host": lambda x: x[sys.modules["torch"].arange(2)],
}


@pytest.mark.parametrize("call", WAITING.values(), ids=WAITING)
def test_the_watch_notices_calls_that_wait(torch, meta, call):
    tensor = torch.ones(3, device="meta")
    with meta, pytest.raises((AssertionError, RuntimeError)):
        call(tensor)


@pytest.mark.parametrize(
    ("shape", "axis"), [((8192, 50_000), -1), ((4, 2048, 50_000), -1), ((8, 19, 512, 1024), 1)]
)
def test_large_scores_need_no_large_temporary_and_stay_on_the_device(torch, meta, shape, axis):
    scores = torch.empty(shape, dtype=torch.bfloat16, device="meta")
    y_true = scores.argmax(axis)
    with meta:
        all_of_logits(class_axis=axis).update(y_true, scores)
    assert meta.largest <= 4 * staging.PIECE_ITEMS == 2**26
    assert meta.fetched <= 48 * y_true.numel()
    assert meta.most_doubles <= y_true.numel()


def test_with_triton_no_temporary_grows_with_the_number_of_classes(torch, meta, monkeypatch):
    triton = pytest.importorskip("triton")
    monkeypatch.setattr(
        triton.runtime.KernelInterface, "__getitem__", lambda *_: lambda *_, **__: None
    )
    monkeypatch.setattr(transports, "_has_kernels", {torch.device("meta"): True})
    monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)
    scores = torch.empty(64, 2049, 50_257, dtype=torch.bfloat16, device="meta")[:, :-1]
    y_true = scores.argmax(2)
    with meta:
        all_of_logits(class_axis=-1).update(y_true, scores)
    assert meta.largest == 24 * y_true.numel() and meta.fetched < 10_000


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_the_log_loss_of_each_row_is_within_a_millionth(torch, gpu, dtype):
    logits = (torch.randn(8, 130_000) * torch.arange(8)[:, None] + 40).to(getattr(torch, dtype))
    for y_true in (logits.argmax(1), torch.arange(8)):
        for row in range(8):
            batch = y_true[row : row + 1], logits[row : row + 1]
            m = fed(se.LogLoss(from_logits=True), *map(gpu.put, batch))
            exact = torch.nn.functional.cross_entropy(batch[1].double(), batch[0]).item()
            assert m.get() == pytest.approx(exact, rel=0, abs=1e-6)
