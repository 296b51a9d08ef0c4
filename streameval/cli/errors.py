"""What the command says when it will not go on."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

_FLAGS = {
    r"on_invalid=.skip.": "--skip-invalid",
    r"from_logits=True": "--from-logits",
    r"pos_label=(?=[\w'\"-])": "--pos-label ",
    r"pos_label=": "--pos-label",
    r"names them, and ignore_label= masks padding": "names them",
    r"threshold=": "--threshold",
    r"Convert y_true and y_pred to the same type.*": "To take all as text, add --text-labels",
    r"labels=(\[\.\.\.\])?": "--labels",
    r'average="macro"': "--task multiclass (or an average, as in f1:average=macro)",
    r"y_pred must have one more axis.*": "give --y-pred several columns, or a list column",
    r"so nothing of this call was counted\. Raise max_groups, or": "so",
}


class Refusal(Exception):
    """A problem that the user can mend. Its text is the whole message."""


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Name the file or option at fault in whatever we or the library refuse meanwhile."""
    try:
        yield
    except Refusal as error:
        raise Refusal(f"{subject}: {error}") from None
    except (ValueError, NotImplementedError) as error:
        raise Refusal(f"{subject}: {with_flags(str(error))}") from None


def with_flags(message: str) -> str:
    """The library's advice, in terms of the command's options."""
    for pattern, flag in _FLAGS.items():
        message = re.sub(rf"\b{pattern}", flag, message)
    return message


def quoted(value: object, limit: int = 80) -> str:
    """Users' text for a message, cut to a readable length."""
    text = repr(value)
    return text if len(text) <= limit else text[:limit] + "..."


def listed(values: Sequence[object], limit: int = 100) -> str:
    more = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(quoted(value) for value in values[:limit]) + more


def printable(message: str) -> str:
    """Spelled out, an escape code in a file's name cannot drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in message.strip())
