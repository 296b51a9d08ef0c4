"""Tensors and arrays on the host, as a training loop produces them."""

import gc
import math
import weakref

import numpy as np
import pytest

import streameval as se
from tests.checks import assert_same, refused, relative

engine = pytest.mark.engine

FLOATS = ["float64", "float32", "float16", "bfloat16", "float8_e4m3fn"]
WHOLES = ["bool", "uint8", "int8", "int16", "int32", "int64", "uint16", "uint64"]


def filled(m, *arguments):
    m.update(*arguments)
    return m


@engine
@pytest.mark.parametrize("dtype", FLOATS + WHOLES)
def test_every_dtype_gives_the_float64_answer(torch, dtype):
    y_true, y_pred = (torch.rand(2, 300) * 120).to(getattr(torch, dtype))
    expected = filled(se.Suite.regression(), y_true.double().tolist(), y_pred.double().tolist())
    assert_same(filled(se.Suite.regression(), y_true, y_pred), expected)


@engine
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("classes", [10, 15, 16, 100, 300])
def test_narrow_logits_give_the_float64_answer(torch, dtype, classes):
    y_true, logits = torch.randint(classes, (50,)), torch.randn(50, classes) * 3
    logits = logits.to(getattr(torch, dtype))
    loss = torch.nn.functional.cross_entropy(logits.double(), y_true)
    # From 16 classes, the softmax of narrow logits is promised only to within 1e-6.
    tolerance = 1e-6 if classes >= 16 and dtype != "float64" else 1e-12
    assert filled(se.LogLoss(from_logits=True), y_true, logits).get() == relative(loss, tolerance)


FORMS = {
    "with gradients": lambda x: x.clone().requires_grad_() * 1,
    "bfloat16 with gradients": lambda x: (x.clone().requires_grad_() * 1).bfloat16(),
    "strided": lambda x: x.repeat_interleave(3)[::3],
    "strided bfloat16": lambda x: x.bfloat16().repeat_interleave(3)[::3],
    "a column": lambda x: x.expand(4, -1).T[:, :1],
    "sparse": lambda x: x.to_sparse(),
    "sparse bfloat16": lambda x: x.bfloat16().to_sparse(),
    "lazily negated": lambda x: (-1j * x).conj().imag,
    "a list of scalars": lambda x: list(x.bfloat16()),
}


@engine
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_tensor_counts_by_its_values_whatever_its_form(torch, form):
    m = filled(se.MeanError(), form(torch.tensor([1.0, 0.0, 8.0])), [0, 0, 0])
    assert (m.get(), m.n) == (3, 3)


@engine
@pytest.mark.parametrize("rows", [1, 4096, 4097, 50_000])
def test_a_slice_of_any_size_is_read_from_its_own_offset(torch, rows):
    values = torch.arange(2.0 * rows + 6, dtype=torch.float64)
    for part in (values[3 : 3 + rows], values[: 2 * rows].view(rows, 2), values[1::2]):
        assert filled(se.Mean(), part).get() == part.mean().item()


@engine
def test_parameters_and_gradients_without_memory_are_read(torch):
    assert filled(se.Mean(), torch.nn.Parameter(torch.tensor([1.0, 3.0]))).get() == 2
    assert filled(se.Mean(), torch._efficientzerotensor(64)).get() == 0
    assert filled(se.Mean(), torch._efficientzerotensor(64)[3:]).get() == 0


@engine
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("transforms", ["functionalize", "grad", "grad functionalize"])
def test_a_tensor_inside_a_transform_counts_by_its_values(torch, transforms, dtype):
    def step(x):
        doubled = x * 2
        tail = doubled[1:]
        doubled.add_(1)  # Functionalization brings the view up to date only when it is used.
        m.update(tail, outside)
        return x.sum()

    m, outside = se.MAE(), torch.zeros(2, dtype=getattr(torch, dtype))
    for name in transforms.split():
        step = getattr(torch.func, name)(step)
    step(torch.tensor([5.0, 1.0, 2.0], dtype=outside.dtype))
    assert (m.get(), m.n) == (4, 2)


@engine
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_subclasses_with_values_of_their_own_are_read(torch):
    class Tagged(torch.Tensor):
        pass

    values = torch.tensor([1.0, 3.0, 8.0])
    assert filled(se.Mean(), values.as_subclass(Tagged)).get() == 4
    assert filled(se.Mean(), torch.quantize_per_tensor(values, 0.5, 3, torch.quint8)).get() == 4
    m = filled(se.Mean(on_invalid="skip"), torch.masked.masked_tensor(values, values < 5))
    assert (m.get(), m.skipped) == (2, 1)


@engine
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_tensors_with_no_values_to_read_are_refused(torch):
    from torch._subclasses import FakeTensorMode

    m, parts = se.Mean(), [torch.ones(2), torch.ones(3)]
    with refused(m, "inside vmap", TypeError):
        torch.vmap(m.update)(torch.ones(2, 3))
    with refused(m, "FakeTensor", TypeError):
        m.update(FakeTensorMode().from_tensor(parts[0]))
    for layout in (torch.strided, torch.jagged):
        nested = torch.nested.nested_tensor(parts, layout=layout)
        with refused(m, r"torch.cat\(tensor.unbind\(\)\)", TypeError):
            m.update(nested)
        assert filled(m.fresh(), torch.cat(nested.unbind())).n == 5


@engine
def test_a_scalar_loss_with_the_size_of_its_batch(torch):
    m = se.Mean()
    m.update(torch.tensor(1.0, requires_grad=True) * 2, 3)
    m.update(torch.tensor(6.0).bfloat16(), torch.tensor(1))
    assert m.get() == 3


@engine
def test_tokens_with_padding_give_the_perplexity_of_cross_entropy(torch):
    tokens, logits = torch.randint(200, (4, 9)), torch.randn(4, 9, 200)
    tokens[:, 6:], logits[:, 6:] = -100, math.nan
    tokens, logits = tokens[:, 1:], logits[:, :-1]  # as for the next token: neither is contiguous
    m = filled(se.Perplexity(from_logits=True, ignore_label=-100, class_axis=-1), tokens, logits)
    loss = torch.nn.functional.cross_entropy(logits.double().transpose(1, 2), tokens)
    assert (m.get(), m.n) == (relative(loss.exp(), 1e-6), 20)


@engine
@pytest.mark.parametrize("layout", ["contiguous_format", "channels_last"])
def test_segmentation_scores_count_each_pixel(torch, layout):
    masks, scores = torch.randint(5, (2, 6, 7), dtype=torch.uint8), torch.randn(2, 5, 6, 7)
    masks[:, 0] = 255
    scores = scores.contiguous(memory_format=getattr(torch, layout))
    m = filled(se.Jaccard(average="macro", class_axis=1, ignore_label=255), masks, scores)
    pixels = masks[:, 1:].flatten().tolist(), scores.argmax(1)[:, 1:].flatten().tolist()
    assert_same(m, filled(se.Jaccard(average="macro"), *pixels))


@engine
@pytest.mark.parametrize("dtype", ["float64", "float32", "bfloat16"])
@pytest.mark.parametrize("make", [se.MSE, se.ROCAUC, lambda: se.Rolling(se.MAE(), rows=5)])
def test_neither_the_tensor_nor_its_graph_is_kept(torch, make, dtype):
    class Sentinel:
        pass

    scores = torch.rand(8, dtype=getattr(torch, dtype), requires_grad=True).sigmoid()
    scores.grad_fn.metadata["sentinel"] = sentinel = Sentinel()
    alive = weakref.ref(sentinel)
    m = filled(make(), torch.arange(8) % 2, scores)
    del scores, sentinel
    gc.collect()
    assert alive() is None
    assert m.n > 0


@engine
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float8_e4m3fn"])
def test_the_caller_may_overwrite_and_resize_its_tensor(torch, dtype):
    values = torch.tensor([1.0, 3.0]).to(getattr(torch, dtype))
    m = filled(se.Rolling(se.Mean(), rows=5), values)
    values.zero_().resize_(1000)
    assert m.get() == 2


@engine
def test_a_bad_row_of_a_tensor_is_named_at_once(torch):
    with pytest.raises(se.InvalidRow, match="y_pred at row 1 is nan"):
        se.MAE().update(torch.zeros(2), torch.tensor([0, math.nan]).bfloat16())
    with pytest.raises(ValueError, match="complex64"):
        se.MAE().update(torch.zeros(2), torch.zeros(2, dtype=torch.complex64))


@engine
def test_state_survives_torch_save_under_weights_only(torch, tmp_path):
    def make():
        return se.GroupBy(se.Bootstrap(se.Suite.multiclass(from_logits=True), 5, seed=1))

    y_true, logits, by = torch.arange(40) % 3, torch.randn(40, 3), ["fr", "de"] * 20
    m = make()
    m.update(y_true, logits, by=by)
    torch.save({"metrics": m.state_dict()}, tmp_path / "checkpoint.pt")
    resumed = make()
    resumed.load_state_dict(torch.load(tmp_path / "checkpoint.pt", weights_only=True)["metrics"])
    for each in (m, resumed):
        each.update(y_true, -logits, by=by)
    assert resumed.state_dict() == m.state_dict()


@engine
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "float8_e4m3fn"])
def test_jax_arrays_give_the_float64_answer(dtype):
    import jax.numpy as jnp

    logits = jnp.asarray(np.random.default_rng(0).normal(size=(30, 4)), dtype)
    y_true, exact = jnp.arange(30) % 4, np.asarray(logits).astype(float)
    m = filled(se.Suite.multiclass(from_logits=True), y_true, logits)
    assert_same(m, filled(se.Suite.multiclass(from_logits=True), y_true.tolist(), exact))
    assert filled(se.Mean(), logits[0, 0]).get() == exact[0, 0]


def test_arrays_of_cupy_are_asked_for_their_values():
    """CuPy needs a GPU. Like its arrays, these refuse `np.asarray` and offer `get`."""

    class ndarray:
        __module__ = "cupy"

        def __init__(self, values):
            self.get = lambda: np.array(values)

        def __array__(self, dtype=None, copy=None):
            raise TypeError("implicit conversion is not allowed")

    assert filled(se.MAE(), ndarray([1.0, 3.0]), ndarray([0, 0]), ndarray(2.0)).get() == 2
