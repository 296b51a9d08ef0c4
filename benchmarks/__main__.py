"""Runs sections of the benchmark and prints their tables as Markdown."""

import argparse
import contextlib
import ctypes
import importlib
import importlib.metadata
import os
import platform
import re
import sys
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import streameval as se
from benchmarks.harness import NEAR_FLOOR, OURS, Figures, Result, Table, duration, measure

PACKAGES = "numpy river scikit-learn rapidstats torch torchmetrics torcheval pandas polars pyarrow"
WORST = 10
QUICK = {  # the tables that --quick runs, by how their titles begin
    "auc": ("One row",),
    "catalogue": ("Per row", "1M rows", "1M labels", "1M float32"),
    "core": ("One row", "Batches"),
    "training": ("CPU tensors",),
    "wide": ("Construction", "Get", "Merge", "Pickle"),
}


def sections() -> list[str]:
    """The modules here that define ``tables``, found unimported since peers may be missing."""
    paths = Path(__file__).parent.glob("*.py")
    return sorted(p.stem for p in paths if "\ndef tables(" in p.read_text(encoding="utf-8"))


def environment() -> str:
    """The hardware and the versions."""
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    versions = [f"Python {platform.python_version()}"]
    for package in PACKAGES.split():
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions.append(f"{package} {importlib.metadata.version(package)}")
    build = "compiled" if se.compiled else "INTERPRETED"
    return (
        f"{processor}, {os.cpu_count()} cores, {platform.system()} {platform.machine()}. "
        f"streameval {build}; {', '.join(versions)}."
    )


def keep_freed_memory() -> None:
    """Stop glibc from handing freed arrays of up to 32 MB back to the system.

    Left alone, it does so or not by the luck of the heap, and a peer that makes temporary arrays
    is ten times slower in one run than in the next. This gives every peer the lucky case.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)


def print_row(cells: Iterable[object]) -> None:
    texts = (("yes" if cell else "**no**") if isinstance(cell, bool) else cell for cell in cells)
    print("|", " | ".join(map(str, texts)), "|", flush=True)


def print_head(title: str, note: str, columns: list[str]) -> None:
    print(f"\n### {title}\n" + (f"\n{note}\n" if note else ""))
    print_row(columns)
    print("|" + "---|" * len(columns))


def cells(result: Result) -> list[object]:
    """Our time, the fastest peer, its time, the ratio, the target and whether it holds."""
    ours, peer, target = duration(result.times[OURS]), result.fastest_peer, result.case.target
    if peer is None:
        return [ours, "", "", "", "", ""]
    ratio = f"{result.ratio:.3g}x" if result.ratio < 100 else f"{result.ratio:,.0f}x"
    holds = target is not None and result.is_met
    if holds and not result.reaches_target:
        holds = f"yes, at {result.over_floor:.2f}x the floor"
    verdict = ["", ""] if target is None else [f"{target:.2g}x", holds]
    return [ours, peer, duration(result.times[peer]), ratio, *verdict]


class Run:
    """Prints tables as they are measured, and keeps what the summary needs."""

    COLUMNS = ("Work", OURS, "Fastest peer", "Its time", "Ratio", "Target", "Holds")

    def __init__(self, only: list[str], quick: bool) -> None:
        self.quick = quick
        self.only = [text.lower() for text in only]
        self.results: list[tuple[str, Result]] = []
        self.missed: list[str] = []
        self.faults: list[str] = []

    def wants(self, title: str, name: str) -> bool:
        return all(text in f"{title}: {name}".lower() for text in self.only)

    @contextlib.contextmanager
    def guard(self, label: str):
        """One broken row must not cost the minutes that the others took."""
        try:
            yield
        except Exception as error:
            self.faults.append(f"{label}: {error!r:.300}")
            print_row([label, "failed"])

    def table(self, table: Table) -> None:
        cases = [case for case in table.cases if self.wants(table.title, case.name)]
        if cases:
            print_head(table.title, table.note, list(self.COLUMNS))
        for case in cases:
            label = f"{table.title}: {case.name}"
            with self.guard(label):
                result = measure(replace(case, seconds=case.seconds / 4) if self.quick else case)
                print_row([case.name, *cells(result)])
                self.results.append((label, result))
                self.faults += [f"{label}: {text}" for text in result.disagreements]

    def figures(self, figures: Figures) -> None:
        names = [name for name in figures.rows if self.wants(figures.title, name)]
        if names:
            print_head(figures.title, figures.note, list(figures.columns))
        for name in names:
            label = f"{figures.title}: {name}"
            with self.guard(label):
                row = figures.rows[name]()
                print_row([name, *row])
                if any(cell is False for cell in row):
                    self.missed.append(label)

    def summary(self) -> None:
        aimed = [(label, r) for label, r in self.results if r.has_target]
        aimed.sort(key=lambda pair: (pair[1].is_met, pair[1].ratio / pair[1].case.target))
        met, reached = sum(r.is_met for _, r in aimed), sum(r.reaches_target for _, r in aimed)
        print("\n## Summary")
        if aimed:
            note = (
                f"{met} of {len(aimed)} rows are met: {reached} reach their target, and "
                f"{met - reached} more take at most {NEAR_FLOOR}x the time of reading the memory "
                f"or of an empty Python method. {sum(r.ratio < 1 for _, r in aimed)} are slower "
                "than a peer. Worst against target first."
            )
            print_head("Worst ratios", note, list(self.COLUMNS))
            for label, result in aimed[: WORST if self.quick else max(WORST, len(aimed) - met)]:
                print_row([label, *cells(result)])
        for title, lines in (("Other targets missed", self.missed), ("Faults", self.faults)):
            if lines:
                print(f"\n### {title}\n", *(f"- {line}" for line in lines), sep="\n")


def main() -> int:
    known = sections()
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Time streameval beside its peers. The exit status is 1 if a row fails or a "
        "value disagrees; a missed target is only reported.",
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(known))
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="TEXT",
        help="run the rows whose 'table title: row name' contains TEXT; repeat to narrow further",
    )
    parser.add_argument(
        "--quick", action="store_true", help="run the main tables briefly, in under three minutes"
    )
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.sections) - set(known)):
        parser.error(f"no section {unknown[0]!r}: choose from {', '.join(known)}")

    print(f"# streameval benchmark\n\n{environment()}")
    if hasattr(os, "getloadavg") and (load := os.getloadavg()[0]) > 1:
        print(f"\nThe load is {load:.1f}. A busy machine slows threaded peers most, up to 100x.")
    keep_freed_memory()
    run = Run(arguments.only, arguments.quick)
    for section in arguments.sections or (QUICK if arguments.quick else known):
        print(f"\n## {section}")
        start = time.perf_counter()
        with run.guard(section):
            for table in importlib.import_module(f"benchmarks.{section}").tables():
                if arguments.quick and not table.title.startswith(QUICK.get(section, "")):
                    continue
                run.table(table) if isinstance(table, Table) else run.figures(table)
        print(f"{section} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    run.summary()
    return 1 if run.faults else 0


if __name__ == "__main__":
    sys.exit(main())
