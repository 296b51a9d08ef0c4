"""The example service, run as a user runs it, against scikit-learn on the same rows."""

import http.client
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families
from sklearn import metrics as sk

import streameval as se

SERVICE = Path(__file__).parents[2] / "examples" / "service.py"
COUNTRIES = ["fr", "de", "other"]


def command(folder, workers=3):
    return [sys.executable, SERVICE, folder, "--port", "0", "--workers", str(workers)]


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
def running(folder):
    with subprocess.Popen(command(folder), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Client(int(process.stdout.readline().rpartition(":")[2]))
        finally:
            process.terminate()
            assert process.wait(60) == 0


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
def test_the_page_merges_the_workers_and_survives_a_restart(tmp_path):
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

    with running(tmp_path) as client, ThreadPoolExecutor(4) as pool:
        assert client.page()["fraud_rows_counted_total", None] == 0
        list(pool.map(label, early))
        score = np.array(list(pool.map(predict, range(n))))
        list(pool.map(label, before))
        page = check(early + before)
        for path, body in [
            ("/label", "not JSON"),
            ("/label", {"fraud": True}),
            ("/label", {"id": f"tx{never[0]}", "fraud": "perhaps"}),
            ("/label", {"id": f"tx{never[0]}", "fraud": None}),
            ("/label", {"id": "new", "fraud": -1}),
            ("/predict", {"id": "new", "country": "fr"}),
            ("/predict", {"id": "new", "country": "fr", "amount": float("nan")}),
        ]:
            text = body if isinstance(body, str) else json.dumps(body)
            assert client.request("POST", path, text)[0] == 400
        assert client.request("GET", "/")[0] == 404
        assert client.page() == page

    states = [se.load(file) for file in tmp_path.iterdir()]
    assert len(states) == 3 and all(state.counted and state.pending for state in states)

    with running(tmp_path) as client:
        assert check(early + before) == pytest.approx(page, abs=1e-12)
        for i in [*after, before[0]]:
            label(i)
        assert check(early + before + after)["fraud_rows_duplicates_total", None] == 1

    other = subprocess.run(command(tmp_path, 2), capture_output=True, text=True, timeout=60)
    assert other.returncode == 2 and "another number of workers" in other.stderr
