"""The collector, read back from real pages with the official client's parsers."""

import itertools
import math
import threading
import urllib.request

import numpy as np
import pytest
from prometheus_client import CollectorRegistry, generate_latest, parser, start_http_server
from prometheus_client.openmetrics import exposition as openmetrics
from prometheus_client.openmetrics import parser as openmetrics_parser
from sklearn import metrics as sk

import streameval as se
from streameval.integrations.prometheus import Collector

AWKWARD = [
    'say "hi"',
    "back\\slash",
    "\\n",
    "two\nlines",
    "carriage\rreturn",
    'x"} 1\nmodel_mae{group="forged',
    "# HELP",
    " padded ",
    "a,b=c",
    "日本",
    "🙂",
    "None",
    "''",
]


def registry_of(source, name="model"):
    registry = CollectorRegistry(auto_describe=True)
    registry.register(Collector(source, name))
    return registry


def series(families):
    """{name: {labels: value}}, with series told apart as a Prometheus server does."""
    found = {}
    for family in families:
        assert family.name not in found
        for sample in family.samples:
            labels = tuple(sorted((k, v) for k, v in sample.labels.items() if v))
            assert labels not in found.setdefault(sample.name, {})
            found[sample.name][labels] = sample.value
    return found


def read(registry):
    """The page, which must say the same in both of Prometheus's text formats."""
    plain = series(parser.text_string_to_metric_families(generate_latest(registry).decode()))
    strict = openmetrics.generate_latest(registry).decode()
    np.testing.assert_equal(
        series(openmetrics_parser.text_string_to_metric_families(strict)), plain
    )
    return plain


def scrape(source):
    return read(registry_of(source))


def at(**labels):
    return tuple(sorted(labels.items()))


def test_a_metric_shows_its_value_and_row_counts():
    mae = se.MAE(on_invalid="skip")
    mae.update([1, 2, None], [2, 5, 0])
    page = scrape(mae)
    assert page["model_mae"] == {(): 2}
    assert page["model_rows"] == {(): 2}
    assert page["model_rows_skipped_total"] == {(): 1}


def test_a_scrape_over_http_equals_scikit_learn():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 600)
    p = np.clip(0.3 * y + 0.7 * rng.random(600), 0, 1)
    country = rng.choice(["FR", "NO"], 600)
    quality = se.GroupBy(se.Suite(se.ROCAUC(), se.LogLoss()))
    quality.update(y, p, by={"country": country})

    server, thread = start_http_server(0, addr="127.0.0.1", registry=registry_of(quality))
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"http://127.0.0.1:{server.server_port}/metrics", timeout=10) as reply:
            page = series(parser.text_string_to_metric_families(reply.read().decode()))
    finally:
        server.shutdown()
        server.server_close()
        thread.join()

    for name, reference in [("roc_auc", sk.roc_auc_score), ("log_loss", sk.log_loss)]:
        expected = {
            at(country=c): reference(y[country == c], p[country == c]) for c in ("FR", "NO")
        }
        assert page[f"model_{name}"] == pytest.approx(expected, rel=1e-12)
        assert page[f"model_overall_{name}"] == pytest.approx({(): reference(y, p)}, rel=1e-12)
    assert page["model_rows"] == {at(country=c): sum(country == c) for c in ("FR", "NO")}


def test_every_scrape_reads_the_accumulator_anew():
    mae = se.MAE()
    registry = registry_of(mae)
    assert math.isnan(read(registry)["model_mae"][()])
    mae.update(0, 3)
    assert read(registry)["model_mae"] == {(): 3}


def test_a_function_is_called_once_a_scrape_and_not_before():
    workers, calls = [se.MAE(), se.MAE()], []

    def merged():
        calls.append(1)
        return se.merge(workers)

    registry = registry_of(merged)
    assert not calls
    workers[0].update(0, 1)
    workers[1].update([0, 0], [4, 4])
    assert registry.get_sample_value("model_mae") == 3
    assert len(calls) == 1


def test_an_infinite_value_stays_infinite():
    mape = se.MAPE()
    mape.update(0, 1)
    assert scrape(mape)["model_mape"] == {(): math.inf}


def test_group_text_comes_back_unchanged():
    errors = se.GroupBy(se.MAE())
    errors.update([0] * len(AWKWARD), list(range(len(AWKWARD))), by=AWKWARD)
    assert scrape(errors)["model_mae"] == {at(group=text): i for i, text in enumerate(AWKWARD)}


def test_groups_that_would_print_alike_stay_separate_series():
    keys = [None, "", "None", "''", "\udc80", "\\udc80", 7, "7", True, "True", 0.5, "0.5"]
    errors = se.GroupBy(se.MAE())
    for error, key in enumerate(keys):
        errors.update([0], [error], by=[key])
    values = scrape(errors)["model_mae"]
    assert sorted(values.values()) == list(range(len(keys)))
    assert values[()] == 0


@pytest.mark.parametrize(
    "names",
    [
        ["a b", "a-b", "a_b"],
        ["国家", "地区"],
        ["__name__", "1st"],
        ["class", "column"],
        ["n", "time", "mae"],
    ],
)
def test_any_key_names_become_distinct_valid_labels(names):
    recall = se.GroupBy(se.Recall(average=None))
    recall.update(["x"], ["x"], by={name: [f"value {i}"] for i, name in enumerate(names)})
    page = scrape(recall)
    values = [f"value {i}" for i in range(len(names))]
    [(labels, rows)] = page["model_rows"].items()
    assert (sorted(dict(labels).values()), rows) == (values, 1)
    assert all(name.isascii() and name.isidentifier() and name[0] != "_" for name, _ in labels)
    assert page[f"model_{recall.name}"] == {tuple(sorted((*labels, ("class", "x")))): 1}


def test_several_keys_are_several_labels():
    errors = se.GroupBy(se.MAE())
    errors.update([0, 0], [1, 2], by={"country": ["FR", "FR"], "version": [7, 8]})
    assert scrape(errors)["model_mae"] == {
        at(country="FR", version="7"): 1,
        at(country="FR", version="8"): 2,
    }


def test_suite_members_never_share_a_name_with_each_other_or_a_count():
    names = ["rows", "rows_skipped", "rows_skipped_total", "p 50", "p-50", "overall_p 50", "a\nb"]
    members = {name: se.Pinball((i + 1) / 10) for i, name in enumerate(names)}
    suite = se.GroupBy(se.Suite(**members))
    suite.update(10, 0, by="a")
    page = scrape(suite)
    grouped = [v[at(group="a")] for k, v in page.items() if k != "model_rows" and () not in v]
    assert grouped == pytest.approx([1, 2, 3, 4, 5, 6, 7])
    assert page["model_rows"] == {at(group="a"): 1}
    assert page["model_rows_skipped_total"] == {(): 0}


def test_classes_are_labels():
    suite = se.Suite(recall=se.Recall(average=None), confusion=se.ConfusionMatrix())
    suite.update(["cat", "cat", 'a "dog"'], ["cat", 'a "dog"', 'a "dog"'])
    page = scrape(suite)
    assert page["model_recall"] == {(("class", "cat"),): 0.5, (("class", 'a "dog"'),): 1}
    assert page["model_confusion"] == {
        at(y_true="cat", y_pred="cat"): 1,
        at(y_true="cat", y_pred='a "dog"'): 1,
        at(y_true='a "dog"', y_pred='a "dog"'): 1,
    }


@pytest.mark.parametrize("groups_outside", [True, False])
def test_columns_are_labels(groups_outside):
    def columns(metric):
        return se.PerColumn(metric, names=["lat", "lon"])

    errors = se.GroupBy(columns(se.MAE())) if groups_outside else columns(se.GroupBy(se.MAE()))
    errors.update({"lat": 0, "lon": 0}, {"lat": 1, "lon": 2}, by="a")
    errors.update({"lat": 0, "lon": 0}, {"lat": 3, "lon": 4}, by="b")
    page = scrape(errors)
    assert page["model_mae"] == {
        at(group=g, column=c): i + 1
        for i, (g, c) in enumerate(itertools.product("ab", ["lat", "lon"]))
    }
    assert page["model_overall_mae"] == {at(column="lat"): 2, at(column="lon"): 3}
    by_group = {at(group="a"): 1, at(group="b"): 1}
    by_column = dict.fromkeys(page["model_mae"], 1)
    assert page["model_rows"] == (by_group if groups_outside else by_column)


@pytest.mark.parametrize("groups_outside", [True, False])
def test_a_quiet_group_leaves_the_page_and_the_counter_does_not_fall(groups_outside):
    now = [1000.0]

    def window(metric):
        return se.TimeWindow(metric, period=60, clock=lambda: now[0])

    errors = se.GroupBy(window(se.MAE())) if groups_outside else window(se.GroupBy(se.MAE()))
    registry = registry_of(errors)
    errors.update(0, 9, by="quiet")
    now[0] += 50
    errors.update(0, 1, by="busy")
    assert read(registry)["model_mae"] == {at(group="quiet"): 9, at(group="busy"): 1}
    now[0] += 50
    page = read(registry)
    assert page["model_mae"] == page["model_rows"] == {at(group="busy"): 1}
    assert page["model_overall_mae"] == {(): 1}
    assert page["model_rows_counted_total"] == {(): 2}


def test_late_rows_are_shown():
    window = se.TimeWindow(se.MAE(), period=10)
    window.update(0, 1, t=100)
    window.update(0, 9, t=0)
    page = scrape(window)
    assert page["model_mae"] == page["model_rows_late_total"] == {(): 1}


def test_rows_waiting_for_a_label_are_shown():
    now = [1000.0]
    joined = se.DelayedLabels(se.GroupBy(se.MAE()), ttl=60, clock=lambda: now[0])
    joined.predict("forgotten", 1.0, by="a")
    now[0] += 100
    joined.predict(["answered", "waiting"], [3.0, 5.0], by="a")
    joined.predict("waiting", 5.0, by="a")
    joined.label("answered", 1.0)
    page = scrape(joined)
    assert page["model_mae"] == {at(group="a"): 2}
    for name in ["pending", "expired_total", "duplicates_total", "counted_total"]:
        assert page[f"model_rows_{name}"] == {(): 1}


@pytest.mark.parametrize(
    "wrap",
    [
        lambda m: se.Rolling(m, rows=5),
        lambda m: se.Decayed(m, half_life_rows=1e15),
        lambda m: se.Bootstrap(m, replicates=5, seed=0),
    ],
)
def test_other_wrappers_show_the_plain_value(wrap):
    suite = se.Suite(se.MAE(), se.MSE())
    for wrapped in wrap(se.GroupBy(suite)), se.GroupBy(wrap(suite)):
        wrapped.update([0, 0], [1, 3], by="a")
        page = scrape(wrapped)
        assert page["model_mae"] == pytest.approx({at(group="a"): 2})
        assert page["model_overall_mse"] == pytest.approx({(): 5})
        assert page["model_rows"] == {at(group="a"): 2}


def test_groups_with_no_rows_yet_give_a_valid_page():
    page = scrape(se.GroupBy(se.Suite.binary()))
    assert "model_roc_auc" not in page
    assert math.isnan(page["model_overall_roc_auc"][()])


def test_values_and_their_row_count_are_of_the_same_moment():
    mean = se.MeanError()
    registry, done = registry_of(mean), threading.Event()

    def write():
        for i in itertools.takewhile(lambda _: not done.is_set(), itertools.count(1)):
            mean.update(2 * i - 1, 0)  # The first n odd numbers average n.

    writer = threading.Thread(target=write)
    writer.start()
    try:
        pages = [series(registry.collect()) for _ in range(200)]
    finally:
        done.set()
        writer.join()
    pairs = [(page["model_mean_error"][()], page["model_rows"][()]) for page in pages]
    assert all(value == rows for value, rows in pairs if rows)


@pytest.mark.parametrize("source", [se.MAE(), lambda: se.MAE()])
def test_a_registry_refuses_a_name_used_twice(source):
    registry = registry_of(source)
    registry.register(Collector(source, "other"))
    with pytest.raises(ValueError, match="Duplicated"):
        registry.register(Collector(source, "model"))


@pytest.mark.parametrize("name", ["", "my-model", "9lives", "modèle", "model\n"])
def test_a_name_that_prometheus_would_alter_is_refused(name):
    with pytest.raises(ValueError, match="letters, digits and underscores"):
        Collector(se.MAE(), name)


def test_a_source_that_is_no_accumulator_is_refused():
    for source in [0.5, se.MAE]:
        with pytest.raises(TypeError, match="source must be an accumulator"):
            Collector(source, "model")
    with pytest.raises(TypeError, match=r"returned 0\.5, not an accumulator"):
        scrape(lambda: 0.5)


@pytest.mark.parametrize("is_function", [False, True])
def test_a_scrape_by_name_finds_the_series(is_function):
    errors = se.GroupBy(se.Suite(typical=se.MAE()))
    registry = registry_of((lambda: errors) if is_function else errors)
    errors.update(0, 3, by="a")
    whole = read(registry)
    for name in ["model_typical", "model_overall_typical", "model_rows"]:
        assert read(registry.restricted_registry([name])) == {name: whole[name]}
    assert not read(registry.restricted_registry(["other"]))


def test_a_collector_that_was_refused_or_removed_is_in_no_scrape_by_name():
    registry, first = CollectorRegistry(), Collector(lambda: se.MAE(), "model")
    registry.register(first)
    with pytest.raises(ValueError, match="Duplicated"):
        registry.register(Collector(lambda: se.MAE(), "model"))
    registry.unregister(first)
    assert not read(registry.restricted_registry(["model_mae"]))


def test_a_counter_does_not_fall_when_a_worker_leaves():
    workers = [se.MAE(), se.MAE()]
    registry, counts = registry_of(lambda: se.merge(workers)), []
    for worker in workers:
        worker.update([0, 0], [1, 1])
    for change in (list, workers.pop, lambda: workers[0].update(0, 1)):
        change()
        counts.append(registry.get_sample_value("model_rows_counted_total"))
    assert counts == [4, 4, 5]


def test_a_counter_over_merged_snapshots_counts_the_rows_that_left_their_windows():
    workers = [se.Rolling(se.MAE(), rows=2) for _ in range(2)]
    registry, counts = registry_of(lambda: se.merge(each.snapshot() for each in workers)), []
    for _ in range(3):
        for worker in workers:
            worker.update([0, 0], [1, 1])
        counts.append(registry.get_sample_value("model_rows_counted_total"))
    assert (counts, registry.get_sample_value("model_rows")) == ([4, 8, 12], 4)
