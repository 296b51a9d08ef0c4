"""Names that a reader would take for one and the same."""

import unicodedata
from collections.abc import Iterable


def likeness(name: str) -> str:
    """Equal for `cat`, `Cat`, `cat.` and their full-width forms."""
    name = name.removesuffix(".")
    return name.lower() if name.isascii() else unicodedata.normalize("NFKC", name).casefold()


def look_alikes(names: Iterable[object]) -> tuple[str, str] | None:
    """The first two of these names that have one `likeness`."""
    texts = [name for name in names if isinstance(name, str)]
    joined = "\n".join([*texts, ""])
    # If every name is its own likeness, no two distinct names can share one.
    if likeness(joined) == joined and ".\n" not in joined:
        return None
    seen: dict[str, str] = {}
    for name in texts:
        if (other := seen.setdefault(likeness(name), name)) != name:
            return other, name
    return None
