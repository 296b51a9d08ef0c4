"""The conditions of `--require`, which let a result pass or fail a CI job."""

import math
import operator
import re
from collections.abc import Mapping
from typing import NamedTuple

_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}
# The name is greedy, since a class may be called `<=50K`.
_FORM = re.compile(r"(.*[^<>=!\s])\s*(>=|<=|==|>|<)\s*([-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)")


class Requirement(NamedTuple):
    name: str
    comparison: str
    bound: str

    @classmethod
    def parse(cls, text: str) -> "Requirement | None":
        match = _FORM.fullmatch(text.strip())
        if not match or re.search("[<>]", match[1].partition("/")[0]):
            return None
        return cls(match[1], match[2], match[3])

    def judge(self, values: Mapping[str, float], model: str | None) -> "Verdict":
        """A value that is absent or NaN meets no condition."""
        value = values.get(self.name, math.nan)
        return Verdict(self, model, value, _COMPARISONS[self.comparison](value, float(self.bound)))

    def __str__(self) -> str:
        return "".join(self)


class Verdict(NamedTuple):
    requirement: Requirement
    model: str | None  # None where there is only one
    value: float
    met: bool

    def __str__(self) -> str:
        whose = "" if self.model is None else f" by {self.model}"
        # Rounded, 0.79999 would seem to meet a bound of 0.8.
        short = f"{self.value:.6g}"
        is_clear = isinstance(self.value, float) and float(short) != float(self.requirement.bound)
        value = "undefined" if math.isnan(self.value) else short if is_clear else repr(self.value)
        outcome = "met" if self.met else "not met"
        return f"{self.requirement} is {outcome}{whose}: {self.requirement.name} is {value}"
