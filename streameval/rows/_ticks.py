"""The system's coarse clock. `_ticks.pxd` reads it on Linux, where it is much the quicker."""


def latest() -> float:
    """The time of the kernel's latest tick in epoch seconds, or 0 if it is not known."""
    return 0.0


def address(function: object) -> int:
    """Where the C code of a built-in function lies, or 0 for any other function."""
    return 0
