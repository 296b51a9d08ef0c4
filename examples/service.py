"""A model server with several worker processes, late labels and one merged /metrics page.

    python examples/service.py state/ --port 8000 --workers 4

    curl localhost:8000/predict -d '{"id": "tx1", "country": "fr", "amount": 250}'
    curl localhost:8000/label -d '{"id": "tx1", "fraud": true}'
    curl localhost:8000/metrics

The front process sends each request to the worker that owns its id, so a label finds its
prediction. Workers save their state every few seconds and on Ctrl-C or SIGTERM, and load it when
they start. It listens on loopback only, and needs the `prometheus` extra.
"""

import argparse
import json
import math
import multiprocessing
import signal
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

import streameval as se
from streameval.integrations.prometheus import Collector

SAVE_EVERY = 5.0
MAX_BODY = 10_000
COUNTRIES = ("de", "es", "fr", "it")


def new_monitor(ttl):
    """The last hour, by country, of the predictions whose label came within `ttl` seconds."""
    last_hour = se.TimeWindow(se.Suite.binary(), period=3600)
    return se.DelayedLabels(se.GroupBy(last_hour), ttl=ttl)


def fraud_score(amount):
    """Stands in for the model."""
    return 1 / (1 + math.exp(5 - math.log1p(amount)))


def answer(monitor, path, request):
    if path == "/label":
        if not isinstance(request["fraud"], bool):
            raise ValueError('"fraud" must be true or false')
        monitor.label(request["id"], request["fraud"])
        return {}
    score = fraud_score(request["amount"])
    # Every key becomes series in Prometheus, so callers do not get to invent them.
    country = request["country"] if request["country"] in COUNTRIES else "other"
    monitor.predict(request["id"], score, by={"country": country})
    return {"score": score}


def work(pipe, file, ttl):
    """A worker: answers what comes down its pipe, until the front process closes that."""
    for stop in signal.SIGINT, signal.SIGTERM:
        signal.signal(stop, signal.SIG_IGN)
    monitor = new_monitor(ttl)
    if file.exists():
        monitor.merge(se.load(file))  # refuses a state that was saved with other options
    pipe.send("ready")
    saved = time.monotonic()
    try:
        while True:
            if pipe.poll(SAVE_EVERY):
                path, request = pipe.recv()
                try:
                    reply = 200, monitor if path == "/metrics" else answer(monitor, path, request)
                except (KeyError, TypeError, ValueError, OverflowError) as error:
                    reply = 400, {"error": f"{type(error).__name__}: {error}"}
                pipe.send(reply)
            if time.monotonic() - saved >= SAVE_EVERY:
                monitor.save(file)
                saved = time.monotonic()
    except (EOFError, ConnectionError):
        monitor.save(file)


class Worker:
    """The front process's end of a worker."""

    def __init__(self, file, ttl):
        spawn = multiprocessing.get_context("spawn")
        self.pipe, theirs = spawn.Pipe()
        self.process = spawn.Process(target=work, args=(theirs, file, ttl))
        self.process.start()
        theirs.close()
        self.lock = threading.Lock()

    def ask(self, path, request=None):
        with self.lock:
            self.pipe.send((path, request))
            return self.pipe.recv()

    def stop(self):
        with self.lock:
            self.pipe.close()
        self.process.join()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/metrics":
            return self.send_error(404)
        self.reply(200, generate_latest(self.server.page), CONTENT_TYPE_LATEST)

    def do_POST(self):
        if self.path not in ("/predict", "/label"):
            return self.send_error(404)
        try:
            size = int(self.headers["Content-Length"])
            if not 0 <= size <= MAX_BODY:
                return self.send_error(413)
            request = json.loads(self.rfile.read(size))
            # Python's own hash() of a string changes from one run to the next.
            owner = zlib.crc32(request["id"].encode()) % len(self.server.workers)
        except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
            return self.send_error(400, 'The body must be a JSON object with a text "id"')
        status, result = self.server.workers[owner].ask(self.path, request)
        self.reply(status, json.dumps(result).encode(), "application/json")

    def reply(self, status, body, kind):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_request(self, code="-", size="-"):
        """Only errors are worth a line."""


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where the workers keep their states")
    parser.add_argument("--port", type=int, default=8000, help="0 picks a free one")
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--ttl", type=float, default=600, help="seconds to wait for a label")
    options = parser.parse_args()
    if options.workers < 1:
        parser.error("--workers must be at least 1")
    files = [options.folder / f"{i}-of-{options.workers}.json" for i in range(options.workers)]
    if not set(options.folder.glob("*-of-*.json")) <= set(files):
        parser.error("the folder's ids were shared among another number of workers")
    options.folder.mkdir(parents=True, exist_ok=True)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ThreadingHTTPServer(("127.0.0.1", options.port), Handler) as server:
        server.workers = workers = [Worker(file, options.ttl) for file in files]
        server.page = CollectorRegistry()
        server.page.register(
            Collector(lambda: se.merge(worker.ask("/metrics")[1] for worker in workers), "fraud")
        )
        try:
            for worker in workers:
                worker.pipe.recv()
            print(f"Serving on http://127.0.0.1:{server.server_port}", flush=True)
            server.serve_forever()
        except KeyboardInterrupt:
            pass
        finally:
            for worker in workers:
                worker.stop()


if __name__ == "__main__":
    main()
