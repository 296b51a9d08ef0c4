"""The example service under gunicorn on loopback, against scikit-learn on the same rows."""

import http.client
import json
import os
import re
import runpy
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families
from sklearn import metrics as sk

EXAMPLES = Path(__file__).parents[2] / "examples"
COUNTRIES = ["fr", "de", "other"]


class Client:
    def __init__(self, port):
        self.port = port

    def request(self, method, path, body=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, body)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def post(self, path, **fields):
        status, body = self.request("POST", path, json.dumps(fields))
        assert status == 200, body
        return json.loads(body)

    def page(self):
        status, text = self.request("GET", "/metrics")
        assert status == 200
        families = text_string_to_metric_families(text)
        return {(s.name, s.labels.get("country")): s.value for f in families for s in f.samples}


@contextmanager
def running(folder, workers):
    """A client of a new gunicorn, and its workers' ids. At the end all of them are killed."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # Whatever it keeps goes to the test's own folder.
        places = {"MONITOR_DB": folder / "monitor.db", "HOME": folder, "XDG_RUNTIME_DIR": folder}
        options = f"--workers {workers} --bind fd://{listener.fileno()} service:app".split()
        with subprocess.Popen(
            [sys.executable, "-m", "gunicorn", "--chdir", EXAMPLES, *options],
            env={**os.environ, **places},
            pass_fds=[listener.fileno()],
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                boots = (re.search(r"Booting worker with pid: (\d+)", x) for x in process.stderr)
                pids = (int(boot[1]) for boot in boots if boot)
                yield Client(listener.getsockname()[1]), pids
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def expected(y, score):
    return {
        "roc_auc": sk.roc_auc_score(y, score),
        "average_precision": sk.average_precision_score(y, score),
        "log_loss": sk.log_loss(y, score),
        "brier": sk.brier_score_loss(y, score),
        "f1": sk.f1_score(y, score >= 0.5),
        "accuracy": sk.accuracy_score(y, score >= 0.5),
    }


@pytest.mark.large
@pytest.mark.skipif(sys.platform == "win32", reason="gunicorn needs fork")
def test_no_row_is_lost_between_workers_or_when_they_are_killed(tmp_path):
    rng, n = np.random.default_rng(0), 150
    amount, country = rng.lognormal(5, 1.5, n).round(2), rng.integers(0, 3, n)
    y, order = rng.random(n) < amount / (amount + 150), rng.permutation(n).tolist()
    early, before, after, never = order[:10], order[10:70], order[70:140], order[140:]

    def predict(i):
        fields = {"amount": amount[i], "country": ["fr", "de", f"island {i}"][country[i]]}
        return client.post("/predict", id=f"tx{i}", **fields)["score"]

    def label(i):
        client.post("/label", id=f"tx{i}", fraud=bool(y[i]))

    def check(labelled):
        page, known = client.page(), np.isin(np.arange(n), labelled)
        slices = [("", name, known & (country == i)) for i, name in enumerate(COUNTRIES)]
        for prefix, name, rows in [*slices, ("overall_", None, known)]:
            for metric, value in expected(y[rows], score[rows]).items():
                assert page[f"fraud_{prefix}{metric}", name] == pytest.approx(value, abs=1e-12)
        assert page["fraud_rows_counted_total", None] == len(labelled)
        assert page["fraud_rows_pending", None] == n - len(labelled)
        return page

    with running(tmp_path, 4) as (client, pids), ThreadPoolExecutor(4) as pool:
        workers = [next(pids) for _ in range(4)]
        assert client.page()["fraud_rows_counted_total", None] == 0
        list(pool.map(label, early))
        score = np.array(list(pool.map(predict, range(n))))
        os.kill(workers[0], signal.SIGKILL)
        assert next(pids) not in workers
        # Scrapes that overlap each other and the labels must count nothing twice.
        list(pool.map(lambda i: (label(i), i % 3 or client.page()), before))
        page = check(early + before)
        for path, body in [
            ("/label", "not JSON"),
            ("/label", {"fraud": True}),
            ("/label", {"id": f"tx{never[0]}", "fraud": "perhaps"}),
            ("/label", {"id": f"tx{never[0]}", "fraud": None}),
            ("/label", {"id": "new", "fraud": -1}),
            ("/label", {"id": 7, "fraud": True}),
            ("/label", {"id": "\ud800", "fraud": True}),
            ("/label", {"id": "x" * 10_000, "fraud": True}),
            ("/predict", {"id": "new", "country": "fr"}),
            ("/predict", {"id": "new", "country": "fr", "amount": float("nan")}),
        ]:
            text = body if isinstance(body, str) else json.dumps(body)
            assert client.request("POST", path, text)[0] == 400
        assert client.request("GET", "/")[0] == 404
        assert client.page() == page
        list(pool.map(label, after[:30]))  # no scrape has seen these when everything is killed

    with running(tmp_path, 2) as (client, _):
        check(early + before + after[:30])
        for i in [*after[30:], before[0]]:
            label(i)
        assert check(early + before + after)["fraud_rows_duplicates_total", None] == 1


def test_a_backlog_is_joined_at_its_own_times_and_an_idle_page_ages(tmp_path, monkeypatch):
    monkeypatch.setenv("MONITOR_DB", str(tmp_path / "monitor.db"))
    service = runpy.run_path(str(EXAMPLES / "service.py"))
    service["take_batch"].__globals__["BATCH"] = 2
    now = time.time()

    def ago(seconds, name, **request):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: now - seconds)
            service[name](request)

    for id in "abc":
        ago(7200, "predict", id=id, country="fr", amount=10)
    ago(7000, "label", id="a", fraud=True)
    value = service["page"].get_sample_value
    assert (value("fraud_rows_counted_total"), value("fraud_rows", {"country": "fr"})) == (1, None)
    ago(1800, "predict", id="d", country="fr", amount=10)
    assert (value("fraud_rows_pending"), value("fraud_rows_expired_total")) == (1, 2)
    ago(1500, "label", id="d", fraud=False)
    assert value("fraud_rows", {"country": "fr"}) == 1
