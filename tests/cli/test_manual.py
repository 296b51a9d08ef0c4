"""The commands in the manual print what it shows."""

import re
import shlex
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text("utf-8")
FILES = re.findall(r'```csv title="(.*?)"\n(.*?)```', PAGE, re.DOTALL)
COMMANDS = re.findall(
    r"^\$ streameval ([^\n]*)\n(.*?)(?=^\$ |^```)", PAGE, re.DOTALL | re.MULTILINE
)


@pytest.mark.parametrize(("command", "shown"), COMMANDS, ids=[command for command, _ in COMMANDS])
def test_a_command_prints_what_the_manual_shows(cli, command, shown):
    for name, content in FILES:
        cli.write(content, name)
    _, out, err = cli.run(shlex.split(command))
    assert out + err == shown
