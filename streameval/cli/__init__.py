"""The `streameval` command: score prediction files, and merge saved states."""

import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from streameval.cli import arguments
from streameval.cli.errors import Refusal, printable

_EXTRA = ("pyarrow", "matplotlib", "tqdm")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label that the terminal cannot encode is escaped, so that the result is still printed.
        sys.stdout.reconfigure(errors="backslashreplace")
    options = arguments.parse(argv)
    thresholds = gc.get_threshold()
    # Collect garbage seldom: many groups make many objects, and none is in a cycle.
    gc.set_threshold(1_000_000)
    try:
        # Imported only now, so that --help is quick and `merge` needs no file reader.
        command = importlib.import_module(f"streameval.cli.commands.{options.command}")
        unmet = command.run(options)
        sys.stdout.flush()
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package == "pandas":
            return _fail("a column of pandas periods needs pandas: pip install pandas")
        if package not in _EXTRA:
            raise
        return _fail(
            f"this needs {package}. Install streameval with its cli extra "
            f"(pip install '.[cli]' in its folder), or run: pip install {' '.join(_EXTRA)}"
        )
    except BrokenPipeError:
        # The reader has gone, as after `| head`. Redirect stdout, or Python would complain when it
        # flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (Refusal, OSError) as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        _fail("interrupted")
        return 130
    finally:
        if argv is None:  # The process is about to end, and need not look for garbage first.
            gc.freeze()
        gc.set_threshold(*thresholds)
    for requirement in unmet or ():
        _fail(str(requirement))
    return 3 if unmet else 0


def _fail(message: str) -> int:
    print(f"streameval: {printable(message)}", file=sys.stderr)
    return 1
