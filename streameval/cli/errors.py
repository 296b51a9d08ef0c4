"""What the command says when it will not go on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import streameval as se
from streameval.rows.errors import SKIP_HINT

SKIP = "Fix the row, or pass --skip-invalid to drop and count such rows"
_MORE_CLASSES = "--task multiclass, or an average as in f1:average=macro"

# These replace the library's wording, which names Python arguments, by the command's options.
_PROBLEMS = {
    "not_binary": "these metrics take two classes, and the positive one is 1 or true unless named",
    "unlisted_label": "it is not one of the classes",
    "needs_class_scores": "these metrics need a score for each class",
    "too_many_groups": "there are more groups than the limit of 1,000,000",
    "not_a_time": "it is not a time that can be read",
}
_REMEDIES = {
    "not_binary": f"Name it with --pos-label. For more classes, use {_MORE_CLASSES}",
    "unlisted_label": "If it is one, it must be in --labels, and among any class scores",
    "no_column": "A list's classes are 0, 1, 2..., unless --labels names them",
    "needs_class_scores": "Give --y-pred several columns, or a list column",
    "too_many_groups": "Group by a coarser column",
    "not_a_time": f"Give its --time-format, such as %d/%m/%Y. Otherwise f{SKIP[1:]}",
    "not_tags": SKIP,
    "not_predicted_tags": "For probabilities, leave out --predicted-labels",
    "mixed_labels": "If one column names the classes and the other numbers them, spell them alike. "
    "Only if both hold classes such as 1, 2 and 3+, add --text-labels",
    "class_order": "List them all in --labels, from the lowest to the highest",
    "fractional_label": "Check that the columns are not swapped. Predictions that are "
    "probabilities need --threshold, and logits need --from-logits. Round those that estimate a "
    "grade",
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
    except se.InputError as error:
        raise Refusal(f"{subject}: {with_flags(error)}") from None
    except (ValueError, NotImplementedError) as error:
        raise Refusal(f"{subject}: {error}") from None


def with_flags(error: se.InputError) -> str:
    """The library's problem and remedy, in terms of the command's options."""
    remedy = error.remedy.replace(SKIP_HINT, SKIP).replace("from_logits=True", "--from-logits")
    parts = _PROBLEMS.get(error.code, error.problem), _REMEDIES.get(error.code, remedy)
    return ". ".join(filter(None, parts))


def quoted(value: object, limit: int = 80) -> str:
    """Users' text for a message, cut to a readable length."""
    text = repr(value)
    return text if len(text) <= limit else text[:limit] + "..."


def listed(values: Sequence[object], limit: int = 100) -> str:
    more = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(quoted(value) for value in values[:limit]) + more


def printable(message: str) -> str:
    """Escape control characters, so that a file name in a message cannot drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in message.strip())
