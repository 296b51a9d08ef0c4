"""A model server with late labels and one /metrics page, for any number of worker processes.

    gunicorn --chdir examples --workers 4 --bind 127.0.0.1:8000 service:app

    curl localhost:8000/predict -d '{"id": "tx1", "country": "fr", "amount": 250}'
    curl localhost:8000/label -d '{"id": "tx1", "fraud": true}'
    curl localhost:8000/metrics

A label can reach any worker, and any worker can be killed, so workers keep nothing in memory. Each
request adds an event to a queue in SQLite. The worker that gets a scrape moves the queued events
into the one saved monitor. The database is the file MONITOR_DB, by default monitor.db. It needs
the `prometheus` extra.
"""

import json
import math
import os
import sqlite3
import time
from contextlib import closing, contextmanager

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

import streameval as se
from streameval.integrations.prometheus import Collector

DATABASE = os.environ.get("MONITOR_DB", "monitor.db")
COUNTRIES = ("de", "es", "fr", "it")
MAX_BODY = 10_000
BATCH = 50_000


def new_monitor():
    """The last hour, by country, of the predictions whose label came within ten minutes."""
    return se.DelayedLabels(se.GroupBy(se.TimeWindow(se.Suite.binary(), "1h")), ttl="10m")


def fraud_score(amount):
    """Stands in for the model."""
    return 1 / (1 + math.exp(5 - math.log1p(amount)))


@contextmanager
def transaction():
    with closing(sqlite3.connect(DATABASE, timeout=20)) as db, db:
        db.execute("BEGIN IMMEDIATE")
        yield db


def enqueue(kind, id, value, country=None):
    if not isinstance(id, str):
        raise ValueError('"id" must be text')
    with transaction() as db:
        event = kind, id, value, time.time(), country
        db.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)", event)


def predict(request):
    if not 0 <= request["amount"] < math.inf:
        raise ValueError('"amount" must be a number, and not negative')
    score = fraud_score(request["amount"])
    # Every key becomes series in Prometheus, so callers do not get to invent them.
    country = request["country"] if request["country"] in COUNTRIES else "other"
    enqueue("prediction", request["id"], score, country)
    return {"score": score}


def label(request):
    if not isinstance(request["fraud"], bool):
        raise ValueError('"fraud" must be true or false')
    enqueue("label", request["id"], request["fraud"])
    return {}


def take_batch():
    """Move the oldest events into the saved monitor. Returns it, and whether more may wait."""
    with transaction() as db:
        taken, state = db.execute("SELECT taken, state FROM monitor").fetchone()
        events = db.execute("SELECT * FROM events ORDER BY number LIMIT ?", [BATCH]).fetchall()
    monitor = new_monitor()
    monitor.load_state_dict(json.loads(state))  # refuses a state that was saved with other options
    if predictions := [event[2:] for event in events if event[1] == "prediction"]:
        ids, scores, times, countries = zip(*predictions, strict=True)
        monitor.predict(ids, scores, t=times, by={"country": countries})
    if labels := [event[2:5] for event in events if event[1] == "label"]:
        ids, truths, times = zip(*labels, strict=True)
        monitor.label(ids, truths, t=times)
    if events:
        last, state = events[-1][0], json.dumps(monitor.state_dict())
        # The state and the queue change together, so that a crash neither loses an event nor
        # counts it twice. If another scrape has saved meanwhile, its state stands.
        with transaction() as db:
            save = "UPDATE monitor SET taken = ?, state = ? WHERE taken = ?"
            if db.execute(save, [last, state, taken]).rowcount:
                db.execute("DELETE FROM events WHERE number <= ?", [last])
    return monitor, len(events) == BATCH


def current_monitor():
    more = True
    while more:
        monitor, more = take_batch()
    return monitor


def respond(method, path, body):
    if (method, path) == ("GET", "/metrics"):
        return "200 OK", CONTENT_TYPE_LATEST, generate_latest(page)
    if method != "POST" or path not in ("/predict", "/label"):
        return "404 Not Found", "text/plain", b"Try POST /predict, POST /label or GET /metrics\n"
    try:
        if len(body) > MAX_BODY:
            raise ValueError(f"the body must be at most {MAX_BODY:,} bytes")
        status, result = "200 OK", (predict if path == "/predict" else label)(json.loads(body))
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
        status, result = "400 Bad Request", {"error": f"{type(error).__name__}: {error}"}
    return status, "application/json", json.dumps(result).encode()


def app(environ, start_response):
    """The WSGI application. With Flask or FastAPI, only this and `respond` would differ."""
    body = environ["wsgi.input"].read(MAX_BODY + 1)
    status, kind, reply = respond(environ["REQUEST_METHOD"], environ["PATH_INFO"], body)
    start_response(status, [("Content-Type", kind), ("Content-Length", str(len(reply)))])
    return [reply]


def create_tables():
    with transaction() as db:
        db.execute(
            "CREATE TABLE IF NOT EXISTS events "
            "(number INTEGER PRIMARY KEY AUTOINCREMENT, kind, id, value, time, country)"
        )
        empty = json.dumps(new_monitor().state_dict())
        db.execute("CREATE TABLE IF NOT EXISTS monitor AS SELECT 0 AS taken, ? AS state", [empty])


create_tables()
page = CollectorRegistry()
page.register(Collector(current_monitor, "fraud", now=time.time))
