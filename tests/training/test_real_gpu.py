"""What no stand-in can show: streams, graphs, memory, NCCL and other libraries' GPU arrays."""

import threading

import numpy as np
import pytest

import streameval as se
from streameval.device import cuda as transports
from streameval.device import queue as queues
from tests.checks import assert_close, assert_same, fed
from tests.subjects import SUBJECTS, for_each
from tests.training import test_binning
from tests.training.test_cuda import all_of_logits, classes, each_partial, widened

SOFTMAX = 1e-6  # how close a softmax in float32 is to one in float64
pytestmark = [
    pytest.mark.engine,
    pytest.mark.usefixtures("cuda"),
    pytest.mark.filterwarnings("error:Triton failed"),
]


@pytest.fixture(params=["Triton", "PyTorch"])
def reduced_by(request, torch, cuda, monkeypatch):
    device = torch.empty(0, device="cuda").device
    if request.param == "PyTorch":
        monkeypatch.setattr(transports, "_has_kernels", {device: False})
    elif not transports.triton_supports(torch, device):
        pytest.skip("Triton is absent, or does not support this card")
    return request.param


def bytes_fetched(m):
    return sum(host.nbytes for host in m._state.queue.stager.fetched)


def test_update_returns_while_the_device_is_still_busy(torch):
    y_true, logits = (tensor.cuda() for tensor in classes(torch))
    m = all_of_logits()
    m.update(y_true, logits)  # loading a kernel and pinning memory for the first time may wait
    m.get()
    torch.cuda._sleep(2_000_000_000)
    busy = torch.cuda.current_stream().record_event()
    m.update(y_true, logits)
    assert not busy.query()
    assert m.n == 512


def test_a_batch_follows_the_stream_that_made_it(torch):
    m, values = se.Mean(), torch.zeros(1000, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        m.update(values.fill_(3))
        values.fill_(9)
    assert m.get() == 3


def test_device_memory_stays_bounded_on_a_large_vocabulary(torch, reduced_by):
    logits = torch.randn(8192, 50_000, dtype=torch.bfloat16, device="cuda")
    y_true, m = logits.argmax(1), all_of_logits()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    m.update(y_true, logits)
    assert torch.cuda.max_memory_allocated() - before < (2e6 if reduced_by == "Triton" else 300e6)
    assert m.get()["accuracy"] == 1


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("vocabulary", [50_000, 50_257])
def test_log_loss_over_a_large_vocabulary(torch, cuda, reduced_by, dtype, vocabulary):
    logits = torch.randn(4, 257, vocabulary, dtype=getattr(torch, dtype), device="cuda")
    logits = logits.mul_(3)[:, 1:]
    y_true = torch.randint(vocabulary, (4, 256), device="cuda")
    y_true[:, :128], y_true[0, 200:] = logits[:, :128].argmax(2), -100
    expected = torch.nn.functional.cross_entropy(logits.double().flatten(0, 1), y_true.flatten())
    with cuda.without_waiting():
        m = fed(se.LogLoss(from_logits=True, class_axis=-1, ignore_label=-100), y_true, logits)
    assert m.get() == pytest.approx(expected.item(), rel=0, abs=1e-6)


def test_more_than_two_billion_scores(torch, reduced_by):
    logits = torch.zeros(45_000, 50_000, dtype=torch.bfloat16, device="cuda")
    y_true = torch.arange(45_000, device="cuda")
    logits.diagonal().fill_(1)
    assert fed(se.Accuracy(), y_true, logits).get() == 1


@pytest.mark.parametrize("layout", ["contiguous_format", "channels_last"])
def test_a_whole_batch_of_segmentation(torch, cuda, reduced_by, layout):
    logits = torch.randn(8, 19, 512, 1024, device="cuda").to(memory_format=getattr(torch, layout))
    masks = torch.randint(19, (8, 512, 1024), device="cuda")
    masks[:, :100], masks[:, -9:] = 0, 255
    m, expected = (se.ConfusionMatrix(class_axis=1, ignore_label=255) for _ in range(2))
    with cuda.without_waiting():
        m.update(masks, logits)
    assert bytes_fetched(m) < 50_000
    assert_same(m, fed(expected, masks.cpu(), logits.cpu()))


def test_a_million_rows_of_regression(torch, cuda, reduced_by):
    y_true = 1000 + torch.randn(1_000_000, device="cuda")
    y_pred = y_true + torch.randn_like(y_true)
    with cuda.without_waiting():
        m = fed(se.Suite.regression(), y_true, y_pred)
    assert bytes_fetched(m) < 50_000
    assert_same(m, fed(se.Suite.regression(), y_true.cpu(), y_pred.cpu()))


def test_a_million_binary_scores(torch, cuda, reduced_by):
    y_pred = torch.rand(1_000_000, device="cuda")
    y_true = (torch.rand_like(y_pred) < y_pred).float()
    with cuda.without_waiting():
        m = fed(se.Suite.binary(), y_true, y_pred)
    assert_same(m, fed(se.Suite.binary(), y_true.cpu(), y_pred.cpu()), 1e-5)
    assert bytes_fetched(m) < 600_000


@for_each(SUBJECTS)
def test_every_metric_and_wrapper_gives_the_result_of_the_host(torch, always_partial, subject):
    def put(column):
        return torch.tensor(column, device="cuda") if column.dtype.kind in "biuf" else column

    rows, m, expected = subject.rows(60), subject.make(), subject.make()
    for batch in (rows[:35], rows.weighted()[35:]):
        batch.into(m, put)
        batch.into(expected)
    assert_same(m, expected)


@test_binning.each_shape
def test_binned_scores_keep_the_bounds_of_auc(torch, cuda, always_partial, reduced_by, shape):
    m, exact = se.ROCAUC(max_bins=test_binning.BINS), se.ROCAUC(max_bins=None)
    for y_true, z in map(test_binning.draw, range(3)):
        batch = torch.tensor(y_true, device="cuda"), torch.tensor(shape(z), device="cuda")
        with cuda.without_waiting():
            m.update(*batch)
        assert bytes_fetched(m) < test_binning.ROWS
        exact.update(y_true, shape(z))
    low, high = m.bounds()
    assert low <= exact.get() <= high and m.get() == pytest.approx(exact.get(), abs=5e-4)


def test_more_than_two_billion_rows(torch):
    y_true = torch.zeros(2**31 + 5, dtype=torch.uint8, device="cuda")
    y_true[-3:] = 1
    m = fed(se.ConfusionMatrix(), y_true, y_true)
    assert (m[0, 0], m[1, 1], m.n) == (2**31 + 2, 3, 2**31 + 5)


@each_partial
def test_partial_states_on_a_busy_side_stream(torch, always_partial, make, draw):
    """Each batch overwrites the last one's tensors, and the third has to be fetched as rows."""
    batches = [list(draw(torch)) for _ in range(5)]
    batches[2][1].view(-1)[200] = torch.nan if batches[2][1].is_floating_point() else 19
    sources = [[tensor.cuda() for tensor in batch] for batch in batches]
    buffers = [tensor.clone() for tensor in sources[0]]
    fed(make(), *buffers).get()
    m, expected = make(), make()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(2_000_000_000)
        for source in sources:
            m.update(*map(torch.Tensor.copy_, buffers, source))
    with pytest.raises(se.InvalidRow, match=r"y_pred at row 200 .*update 3 of"):
        m.get()
    for batch in batches[:2] + batches[3:]:
        expected.update(*map(widened, batch))
    assert_same(m, expected, 1e-3 if "roc_auc" in repr(m) else SOFTMAX)


@each_partial
@pytest.mark.parametrize("setting", ["deterministic", "default device", "default type"])
def test_global_settings_of_pytorch_change_nothing(
    torch, cuda, always_partial, reduced_by, make, draw, setting
):
    change, value, usual = {
        "deterministic": (torch.use_deterministic_algorithms, True, False),
        "default device": (torch.set_default_device, "cuda", None),
        "default type": (torch.set_default_dtype, torch.bfloat16, torch.float32),
    }[setting]
    batch, m = draw(torch), make()
    expected, batch = fed(make(), *map(widened, batch)), [tensor.cuda() for tensor in batch]
    change(value)
    try:
        with cuda.without_waiting():
            m.update(*batch)
        assert_same(m, expected, SOFTMAX)
    finally:
        change(usual)


def test_a_compiled_step_with_cuda_graphs(torch):
    @torch.compile(backend="cudagraphs")
    def step(logits):
        doubled = 2 * logits
        m.update(truth, doubled)
        return doubled.sum()

    (y_true, logits), m = classes(torch), all_of_logits()
    truth = y_true.cuda()
    for _ in range(4):
        torch.compiler.cudagraph_mark_step_begin()
        step(logits.cuda())
    assert_same(m, fed(all_of_logits(), y_true.repeat(4), 2 * logits.repeat(4, 1)), SOFTMAX)


@pytest.mark.filterwarnings("ignore:::lightning")
def test_lightning_logs_an_epoch_on_the_gpu(models):
    run = models.trainer(accelerator="cuda", devices=1, max_epochs=2)
    run.fit(models.Echo(), models.loader(), models.loader())
    expected = fed(models.suite(), models.TRUTH, models.LOGITS)
    for name, value in (expected.flat("train_") | expected.flat("val_")).items():
        assert_close(models.logged(run)[name], value, path=name)


def test_a_new_shape_is_launched_while_the_device_is_still_busy(torch):
    m, logits = se.Perplexity(from_logits=True), torch.randn(256, 1000, device="cuda")
    y_true = logits.argmax(1)
    fed(m, y_true, logits).get()
    torch.cuda._sleep(2_000_000_000)
    busy = torch.cuda.current_stream().record_event()
    for rows in (255, 128, 33):
        m.update(y_true[:rows], logits[:rows])
    assert not busy.query()


def test_kernels_follow_the_stream_and_the_device_of_their_tensors(torch, reduced_by):
    device = torch.device("cuda", torch.cuda.device_count() - 1)
    y_true, logits = classes(torch)
    m, truth, buffer = all_of_logits(), y_true.to(device), logits.to(device)
    source = buffer.clone()
    buffer.zero_()
    torch.cuda.synchronize(device)
    with torch.cuda.stream(torch.cuda.Stream(device)), torch.cuda.device(0):
        torch.cuda._sleep(100_000_000)
        m.update(truth, buffer.copy_(source))
        buffer.zero_()
    assert_same(m, fed(all_of_logits(), y_true, logits), SOFTMAX)


def test_batches_queued_behind_a_busy_device_keep_their_own_values(torch):
    """One buffer is refilled for each, and they are more than the queue holds."""
    count = 2 * queues.MAX_BATCHES
    m, values = se.Mean(), torch.zeros(1000, device="cuda")
    torch.cuda._sleep(500_000_000)
    for i in range(count):
        m.update(values.fill_(i))
        assert len(m._state.queue.batches) <= queues.MAX_BATCHES
    assert (m.get(), m.n) == ((count - 1) / 2, 1000 * count)


def test_a_first_update_does_not_wait_for_pinned_memory(torch):
    m = se.Rolling(se.Mean(), 10)  # which needs the rows
    values = torch.ones(12_345_678, device="cuda")
    torch.cuda._sleep(2_000_000_000)
    busy = torch.cuda.current_stream().record_event()
    m.update(values)
    assert not busy.query()
    assert m.get() == 1


def test_an_invalid_batch_in_flight_is_named_later_and_the_others_are_kept(torch):
    good, bad = torch.ones(4, device="cuda"), torch.full((4,), torch.nan, device="cuda")
    m = se.Mean()
    torch.cuda._sleep(1_000_000_000)
    for values in (good, bad, good):
        m.update(values)
    torch.cuda.synchronize()
    with pytest.raises(se.InvalidRow, match="update 2 of"):
        m.update(good)
    assert m.n == 12


def test_threads_with_streams_of_their_own_lose_no_row(torch):
    m = se.Mean()

    def work(value):
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(200):
                m.update(torch.full((100,), value, device="cuda"))

    threads = [threading.Thread(target=work, args=(float(i),)) for i in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (m.get(), m.n) == (1.5, 80_000)


def test_a_graph_refuses_update_and_its_replays_can_be_counted(torch):
    m, graph, total = se.Mean(), torch.cuda.CUDAGraph(), torch.zeros(10, device="cuda")
    with torch.cuda.graph(graph):
        total += 1
        with pytest.raises(RuntimeError, match="CUDA graph"):
            m.update(total)
    for _ in range(3):
        graph.replay()
        m.update(total)
    assert (m.get(), m.n) == (2, 30)


def test_wrappers_take_keys_and_times_on_the_device(torch, cuda):
    def make():
        return se.GroupBy(se.TimeWindow(se.Suite.regression(), period=100))

    y_true, y_pred = torch.randn(2, 300)
    by, t = torch.arange(300) % 3, torch.arange(300.0)
    batch = [tensor.cuda() for tensor in (y_true, y_pred, by, t)]
    with cuda.without_waiting():
        m = fed(make(), *batch[:2], by=batch[2], t=batch[3])
    assert_same(m, fed(make(), y_true, y_pred, by=by, t=t))


def test_all_reduce_over_nccl_counts_batches_still_in_flight(torch, tmp_path, monkeypatch):
    import torch.distributed as dist

    from streameval.integrations.torch import all_reduce

    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    batch = classes(torch)
    dist.init_process_group("nccl", (tmp_path / "store").as_uri(), rank=0, world_size=1)
    try:
        merged = all_reduce(fed(all_of_logits(), *(tensor.cuda() for tensor in batch)))
    finally:
        dist.destroy_process_group()
    assert_same(merged, fed(all_of_logits(), *batch), SOFTMAX)


@pytest.mark.parametrize("library", ["cupy", "jax.numpy"])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_gpu_arrays_of_other_libraries(library, dtype, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    xp = pytest.importorskip(library)
    y_true, logits = np.arange(30) % 6, np.random.default_rng(0).normal(size=(6, 30)).astype(dtype)
    m = fed(all_of_logits(), xp.asarray(y_true), xp.asarray(logits).T, xp.asarray(2.0))
    assert_same(m, fed(all_of_logits(), y_true, logits.T, 2.0))
    assert fed(se.Mean(), xp.asarray(logits)[0, 0]).get() == logits[0, 0]
    assert fed(se.Mean(), list(xp.arange(4.0))).get() == 1.5
