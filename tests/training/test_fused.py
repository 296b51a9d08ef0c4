"""The Triton kernels: their values beside the host's, and that they compile for real cards.

With a GPU, the tests that take `device` run on it. Triton's interpreter must be chosen before
Triton is imported, so one more test runs them again under it, in a process of their own.
"""

import contextlib
import math
import os
import re
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

import streameval as se
from streameval.device import binning, staging
from streameval.device import cuda as transports
from streameval.intake.reduction import Wanted, statistics
from streameval.kernels import BEST, SQUARES, TOP, TOTAL
from tests.checks import assert_same, fed
from tests.training import test_binning, test_partials
from tests.training.conftest import ROOT
from tests.training.devices import Simulated, attach
from tests.training.test_cuda import all_of_logits

pytestmark = [
    pytest.mark.engine,
    pytest.mark.skipif(find_spec("triton") is None, reason="needs Triton"),
    pytest.mark.filterwarnings("error:Triton failed"),
]
INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
not_interpreted = pytest.mark.skipif(INTERPRETED, reason="not for Triton's interpreter")
WANTED = {
    "best": Wanted(total=False, squares=False, rank=False, logits=False),
    "softmax": Wanted(total=True, squares=False, rank=False, logits=True),
    "all": Wanted(total=True, squares=True, rank=True, logits=True),
    "sum": Wanted(total=True, squares=False, rank=True, logits=False),
}


@pytest.fixture
def fused():
    from streameval.device import fused

    return fused


@pytest.fixture
def device(torch):
    if not (INTERPRETED or torch.cuda.is_available()):
        pytest.skip("needs a CUDA device or Triton's interpreter")
    return "cpu" if INTERPRETED else "cuda"


@not_interpreted
def test_the_kernels_pass_in_the_interpreter():
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    environment = {**os.environ, "TRITON_INTERPRET": "1", "PYTEST_ADDOPTS": ""}
    run = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert run.returncode == 0 and " passed" in run.stdout, run.stdout + run.stderr


def assert_as_in_float64(fused, scores, truth, wanted=WANTED["all"]):
    """Terms must be right to a millionth, which squaring doubles, and all else exact."""
    names, table = fused.statistics(scores, truth, wanted)
    rows = scores.double().cpu().numpy().reshape(-1, scores.shape[-1])
    column = np.clip(truth.cpu().numpy().ravel().astype(int), 0, rows.shape[1] - 1)
    with np.errstate(all="ignore"):
        expected = statistics(np, rows, column, wanted)
    actual, valid = dict(zip(names, table.cpu().numpy(), strict=True)), np.isfinite(expected[TOP])
    assert actual.keys() == expected.keys()
    np.testing.assert_array_equal(actual[TOP], expected[TOP])
    assert (actual[BEST] >= 0).all() and (actual[BEST] < rows.shape[1]).all()
    for name in names:
        tolerance = {TOTAL: 1e-6, SQUARES: 2e-6}.get(name, 0)
        np.testing.assert_allclose(actual[name][valid], expected[name][valid], tolerance)


@pytest.mark.parametrize("wanted", WANTED.values(), ids=WANTED)
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("shape", [(1, 2), (131, 19), (3, 1000), (2, 4099)], ids=str)
def test_any_size_and_type_with_ties(torch, fused, device, shape, dtype, wanted):
    scores = (4 * torch.rand(shape, device=device)).round(decimals=1).to(getattr(torch, dtype))
    assert_as_in_float64(fused, scores, torch.randint(shape[1], shape[:1], device=device), wanted)


LAYOUTS = {
    "segmentation": lambda new: new(2, 19, 9, 33).movedim(1, -1),
    "many classes apart": lambda new: new(2, 300, 35).movedim(1, -1),
    "all but the last token": lambda new: new(3, 5, 40)[:, :-1],
    "a padded vocabulary": lambda new: new(3, 5, 48)[..., :41],
    "off its boundary": lambda new: new(3 * 40 + 1)[1:].reshape(3, 40),
    "every other": lambda new: new(14, 40)[::2, ::2],
    "transposed rows": lambda new: new(3, 5, 24).transpose(0, 1),
    "one row repeated": lambda new: new(1, 24).expand(5, 24),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout(torch, fused, device, layout):
    scores = layout(lambda *shape: torch.randn(shape, device=device).round(decimals=1))
    truth = torch.randint(19, (*scores.shape[:-1], 2), dtype=torch.uint8, device=device)[..., 0]
    assert_as_in_float64(fused, scores, truth)


@pytest.mark.parametrize("classes", [7, 2100])
@pytest.mark.parametrize("apart", [False, True])
def test_scores_and_labels_out_of_the_ordinary(torch, fused, device, classes, apart):
    scores, lowest = torch.randn(12, classes, device=device), torch.finfo().min
    scores[0, 0] = scores[1, -1] = scores[2] = math.nan
    scores[3, 2] = math.inf
    scores[4] = scores[5, :-1] = scores[6, ::2] = -math.inf
    scores[7] = scores[8, :-2] = lowest
    scores[9] += 1e6
    scores[10] -= 1e4
    scores[11] = 0
    truth = torch.tensor([-100, 2**40, 0, 1, 2, 3, 4, 5, 6, classes, -1, 3], device=device)
    assert_as_in_float64(fused, scores.T.contiguous().T if apart else scores, truth)


@pytest.mark.parametrize("apart", [False, True])
def test_rounding_does_not_build_up_over_a_large_vocabulary(torch, fused, device, apart):
    classes = 12_000 if apart else 130_000
    ramp = torch.linspace(0, 1, classes, device=device)
    sure, tail = torch.randn_like(ramp), torch.full_like(ramp, -3.3)
    sure[-5], tail[:2] = 12, 2
    scores = torch.stack([ramp / 10, 30 * ramp, -30 * ramp, sure, tail])
    truth = torch.arange(5, device=device)
    assert_as_in_float64(fused, scores.T.contiguous().T if apart else scores, truth)


@pytest.mark.parametrize(
    "strides", [(2**30 + 8, 24, 1), (24, 2**30 + 8, 1), (3, 1, 2**27 + 2**24)], ids=str
)
def test_offsets_past_32_bits(torch, fused, device, strides):
    """Only the pages that hold these few scores are ever touched."""
    memory = torch.empty(2**31 + 2**28, dtype=torch.float16, device=device)
    scores = memory.as_strided((3, 3, 16), strides).copy_(torch.randn(3, 3, 16))
    assert_as_in_float64(fused, scores, torch.full((3, 3), 15, device=device))


@pytest.fixture
def transport(torch, fused, device, monkeypatch):
    """Its `used` lists the kernels that gave a result."""

    class Recording(transports.Cuda):
        def fused(self, name, *arguments):
            result = super().fused(name, *arguments)
            self.used.extend([] if result is None else [name])
            return result

    class OnHost(Recording):
        def holds(self, data):
            return isinstance(data, torch.Tensor)

        def borrow(self, array):
            return array

        def has_kernels(self, array):
            return True

        def send(self, values, device):
            return torch.from_numpy(values)

        def mark(self, devices):
            return []

    if INTERPRETED:
        monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)
    transport = OnHost() if INTERPRETED else Recording()
    transport.used = []
    return transport


@pytest.fixture
def through_kernels(torch, device, transport):
    """Feeds an accumulator tensors, and lists the kernels that gave a result on the way."""

    def feed(m, *batch):
        attach(m, transport)
        m.update(*(each.to(device) if torch.is_tensor(each) else each for each in batch))
        return transport.used

    return feed


@pytest.mark.parametrize("labels", [None, range(299, -1, -1)])
@pytest.mark.parametrize("form", ["long", "float", "tolist"])
def test_tokens_count_as_on_the_host(torch, through_kernels, always_reduce, labels, form):
    y_true, logits = torch.randint(300, (3, 9)), 3 * torch.randn(3, 10, 300).bfloat16()[:, :-1]
    y_true[:, 7:], y_true[0, 0], logits[1, 1, 1], logits[2, 8] = -100, 300, math.nan, math.nan
    options = {"labels": labels, "ignore_label": -100, "on_invalid": "skip"}
    m, expected = (all_of_logits(class_axis=-1, **options) for _ in range(2))
    assert through_kernels(m, getattr(y_true, form)(), logits) == ["statistics"]
    assert_same(m, fed(expected, y_true, logits.double()), 1e-6)
    assert m.skipped == 2


def test_pixels_count_as_on_the_host(torch, through_kernels, always_partial):
    def make():
        return se.Suite.multiclass(from_logits=True, class_axis=1, ignore_label=255)

    masks, logits = torch.randint(19, (2, 9, 40), dtype=torch.uint8), torch.randn(2, 19, 9, 40)
    masks[:, 0], m = 255, make()
    assert through_kernels(m, masks, logits) == ["statistics", "run"]
    assert_same(m, fed(make(), masks, logits.double()), 1e-6)
    logits[1, 3, 2, 1] = math.nan
    with pytest.raises(se.InvalidRow, match="y_pred at row 441"):
        through_kernels(m, masks, logits)
        m.get()
    assert m.n == 640


def partial_work(torch, name, weights):
    """An accumulator that skips, and a batch of several tiles with invalid and absent rows."""
    make, draw = test_partials.WORK[name]
    batch = list(test_partials.weighted(draw)() if weights else draw())
    test_partials.spoil(batch[0], slice(3, None, 50))
    batch[0][::9] = -100
    batch = [torch.from_numpy(each[:700]) for each in batch]
    return lambda: make(on_invalid="skip", ignore_label=-100), batch


@pytest.mark.parametrize("name", test_partials.WORK)
@pytest.mark.parametrize("weights", [False, True])
def test_partial_states_are_those_of_the_host(
    torch, fused, through_kernels, always_partial, monkeypatch, name, weights
):
    monkeypatch.setattr(fused, "TILE_ROWS", 256)
    monkeypatch.delattr(staging.Stager, "stage_rows")
    make, batch = partial_work(torch, name, weights)
    m, expected = make(), fed(make(), *batch)
    assert through_kernels(m, *batch) == ["run"]
    assert_same(m, expected)
    assert m.skipped == expected.skipped > 0


@pytest.mark.parametrize("truth", ["bool", "uint8", "int32", "bfloat16"])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_binary_scores_of_any_type(torch, through_kernels, always_partial, truth, dtype):
    def make():
        return se.Suite.binary(0.1, from_logits=True)

    y_true = (torch.rand(500) < 0.5).to(getattr(torch, truth))
    logits = (9 * torch.randn(500)).round(decimals=1).to(getattr(torch, dtype))
    logits[:2], y_true[:2] = torch.tensor([math.inf, -math.inf]), torch.tensor([1, 0])
    m = make()
    assert through_kernels(m, y_true, logits) == ["run"] * 3
    assert_same(m, fed(make(), y_true, logits))


@test_binning.each_shape
@pytest.mark.parametrize("rows", [1, 2, 9000])
def test_the_kernels_make_the_bins_that_numpy_does(torch, device, transport, shape, rows):
    keys, sides = (each[-rows:] for each in test_binning.keys_and_sides(shape))
    tensors = (torch.from_numpy(each).to(device) for each in (keys, sides))
    bins = binning.binned(transport, *tensors, 256).cpu().numpy()
    np.testing.assert_array_equal(bins, binning.binned(Simulated(), keys, sides, 256))
    assert transport.used == ["run"] * 2


def test_what_the_kernel_cannot_read_goes_to_pytorch(torch, through_kernels, always_reduce):
    logits = torch.randn(4, 4, 4, 6)
    for make, scores in [
        (lambda: all_of_logits(class_axis=-1), logits.double()),
        (lambda: all_of_logits(class_axis=-1), logits.permute(2, 1, 0, 3)),
        (lambda: se.Brier(class_axis=-1), logits.softmax(-1)),
    ]:
        y_true, m = torch.randint(6, scores.shape[:-1]), make()
        assert through_kernels(m, y_true, scores) == []
        assert_same(m, fed(make(), y_true, scores.double()), 1e-6)


def test_a_kernel_that_cannot_be_built_loses_no_batch(
    torch, fused, through_kernels, always_reduce, monkeypatch
):
    def fail(*arguments):
        raise RuntimeError("no C compiler")

    monkeypatch.setattr(fused, "statistics", fail)
    monkeypatch.setattr(transports, "_has_kernels", {})
    batch, m = (torch.randint(9, (20,)), torch.randn(20, 9)), all_of_logits()
    with pytest.warns(RuntimeWarning, match="Triton failed.*no C compiler"):
        through_kernels(m, *batch)
    assert_same(m, fed(all_of_logits(), batch[0], batch[1].double()), 1e-6)
    assert list(transports._has_kernels.values()) == [False]


@pytest.fixture(params=[80, 90], ids=["sm_80", "sm_90"])
def compiled(request, fused, monkeypatch, tmp_path):
    """Launches go through Triton as for such a card, and stop once the kernel is compiled."""
    import triton
    from triton.backends.compiler import GPUTarget

    class Card:
        def get_current_target(self):
            return GPUTarget("cuda", request.param, 32)

        def get_current_device(self):
            return f"sm_{request.param}"

        def get_current_stream(self, device):
            return 0

    kernels = []
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(triton.runtime.driver, "_active", Card())
    launch = triton.JITFunction.run

    def run(*arguments, grid, warmup, **options):
        kernels.append(launch(*arguments, grid=grid, warmup=True, **options))

    monkeypatch.setattr(triton.JITFunction, "run", run)
    return kernels


@pytest.fixture
def on_meta(torch, monkeypatch):
    """Launches the kernels for a batch of tensors that have no values, and fetches nothing."""

    class Meta(transports.Cuda):
        def holds(self, data):
            return isinstance(data, torch.Tensor)

        def has_kernels(self, array):
            return True

        def borrow(self, array):
            return array

        fetch = borrow

    def stage(m, y_true, y_pred, w=None):
        staging.Stager(m._schema, m._template, Meta()).stage(m._state.context, y_true, y_pred, w)

    monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)
    return stage


COMPILED = {
    "tokens": ((50_000,), -1, "bfloat16", "softmax"),
    "odd vocabulary": ((50_257,), -1, "float16", "all"),
    "probabilities": ((1000,), -1, "float32", "sum"),
    "pixels": ((19, 31), 2, "float32", "best"),
}


@not_interpreted
@pytest.mark.parametrize(("shape", "axis", "dtype", "wanted"), COMPILED.values(), ids=COMPILED)
def test_one_compilation_serves_every_batch(torch, fused, compiled, shape, axis, dtype, wanted):
    for rows in [(1, 1), (1, 16), (3, 7), (64, 2**20)]:
        scores = torch.empty(rows + shape, dtype=getattr(torch, dtype), device="meta")
        truth = scores.argmax(axis) if WANTED[wanted].truth else None
        fused.statistics(scores.movedim(axis, -1), truth, WANTED[wanted])
    (kernel,) = set(compiled)
    assert kernel.asm["cubin"] and ".f64" not in kernel.asm["ptx"]
    assert ("ld.global.v4" in kernel.asm["ptx"]) == (shape[-1] % 8 == 0)


@not_interpreted
def test_a_compiled_kernel_is_launched_again_only_for_its_own_types(
    torch, fused, compiled, monkeypatch
):
    import triton

    compile_only, relaunched = triton.JITFunction.run, []

    def run(*arguments, **options):
        compile_only(*arguments, **options)
        signature = compiled[-1].src.signature
        return {(1, 1, 1): lambda *given: relaunched.append(len(given) == len(signature))}

    monkeypatch.setattr(triton.JITFunction, "run", run)
    monkeypatch.setattr(fused, "_compiled", {})
    for rows in (3, 5):
        for dtype, truth in [("half", "long"), ("bfloat16", "long"), ("half", "uint8")]:
            scores = torch.empty(rows, 8, dtype=getattr(torch, dtype), device="meta")
            fused.statistics(scores, scores[:, 0].to(getattr(torch, truth)), WANTED["softmax"])
    assert len(set(compiled)) == 3 and relaunched == [True] * 3


@not_interpreted
@pytest.mark.parametrize(
    ("make", "types", "classes"),
    [
        (se.Suite.regression, ("float32", "float32"), ()),
        (lambda: se.Suite(*test_partials.OF_SIZES), ("float64", "bfloat16", "float32"), ()),
        (se.Suite.binary, ("bool", "float16"), ()),
        (lambda: se.Suite(*test_partials.CUT, from_logits=True), ("float32",) * 3, ()),
        (se.ConfusionMatrix, ("uint8", "int64", "float32"), ()),
        (lambda: all_of_logits(ignore_label=-100), ("int64", "bfloat16"), (19,)),
    ],
    ids=["regression", "other losses", "binary", "weighted logits", "labels", "class scores"],
)
def test_one_compilation_gives_every_partial_state(torch, compiled, on_meta, make, types, classes):
    for n in (2**17, 2**20 + 1, 2**28 if make == se.Suite.binary else 2**31 + 16):
        shapes = (n,), (n, *classes), (n,)
        batch = [
            torch.empty(shape, dtype=getattr(torch, name), device="meta")
            for shape, name in zip(shapes, types, strict=False)
        ]
        on_meta(make(), *batch)
    assert (
        len(compiled)
        == 3 * len(set(compiled))
        == (9 if make == se.Suite.binary else 6 if classes else 3)
    )
    assert all(kernel.asm["cubin"] for kernel in compiled)


@not_interpreted
def test_pixels_are_counted_without_arithmetic_in_float64_on_their_scores(torch, compiled, on_meta):
    scores = torch.empty(8, 19, 512, 1024, device="meta")
    on_meta(se.Jaccard(average="macro", class_axis=1), scores.argmax(1), scores)
    of_scores, of_pixels = (kernel.asm["ptx"] for kernel in compiled)
    assert ".f64" not in of_scores
    assert not re.search(r"(add|mul|div|fma)[.\w]*\.f64", of_pixels)
