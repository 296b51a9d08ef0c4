import json
from pathlib import Path

import pytest

from streameval.cli import main
from streameval.cli.reading import columnar, lines


def with_columns(arguments):
    """The truth is `y`, and the prediction is `p` unless the arguments name another."""
    return "--y-true y", *(() if "--y-pred" in str(arguments) else ["--y-pred p"]), *arguments


class Command:
    """Runs `streameval` in this process, in an empty folder."""

    def __init__(self, capsys):
        self.capsys = capsys

    def run(self, *arguments):
        """An argument with spaces is split at them, unless it is wrapped in a list."""
        words = [w for a in arguments for w in (a if isinstance(a, list) else str(a).split())]
        try:
            status = main(words)
        except SystemExit as stop:
            status = stop.code
        return status, *self.capsys.readouterr()

    def text(self, *arguments):
        status, out, err = self.run(*arguments)
        assert (status, err) == (0, "")
        return out

    def json(self, *arguments):
        return json.loads(self.text(*arguments, "--json"), parse_constant=pytest.fail)

    def refusal(self, *arguments):
        """The message of a run that fails, prints no result and leaves the folder as it was."""
        before = self.folder()
        status, out, err = self.run(*arguments)
        assert status in (1, 2)
        assert out == ""
        assert self.folder() == before
        return err

    @staticmethod
    def folder():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    @staticmethod
    def write(content, name="f.csv"):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def score(self, content, *arguments, name="f.csv"):
        return self.json("score", self.write(content, name), *with_columns(arguments))

    def refuses(self, content, *arguments, name="f.csv"):
        return self.refusal("score", self.write(content, name), *with_columns(arguments))


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Command(capsys)


@pytest.fixture(params=["one block", "a block a line"])
def any_blocks(request, monkeypatch):
    """No result may depend on where a file is cut into batches."""
    if request.param != "one block":
        monkeypatch.setattr(lines, "BLOCK", 1)
        monkeypatch.setattr(columnar, "VALUES_A_BATCH", 1)
