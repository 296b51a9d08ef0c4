"""Streaming evaluation metrics that merge across shards, at compiled speed.

>>> m = se.RMSE()
>>> m.update([3.0, 5.0], [2.0, 4.0])
>>> m.get()
1.0
"""

import importlib
import warnings
from typing import TYPE_CHECKING, Any

from streameval.core import engine as _engine
from streameval.core.accumulator import Accumulator
from streameval.core.accumulator import _unpickle as _unpickle
from streameval.core.metric import Metric
from streameval.core.shards import from_state_dict, load, merge
from streameval.kernels.threads import get_num_threads, set_num_threads
from streameval.rows.errors import InputError, InvalidRow

if TYPE_CHECKING:
    from streameval.compose.bootstrap import Bootstrap
    from streameval.compose.columns import PerColumn
    from streameval.compose.compare import Compare
    from streameval.compose.delayed import DelayedLabels
    from streameval.compose.groups import GroupBy
    from streameval.compose.jackknife import Jackknife
    from streameval.compose.suite import Suite
    from streameval.compose.windows import Decayed, Rolling, TimeWindow
    from streameval.metrics.agreement import (
        MCC,
        Accuracy,
        BalancedAccuracy,
        CohenKappa,
        GeometricMean,
        HammingLoss,
        TopKAccuracy,
    )
    from streameval.metrics.clustering import (
        AdjustedMutualInfo,
        AdjustedRand,
        Completeness,
        FowlkesMallows,
        Homogeneity,
        MutualInfo,
        NormalizedMutualInfo,
        Rand,
        VMeasure,
    )
    from streameval.metrics.confusion import ConfusionMatrix
    from streameval.metrics.drift import PSI, JensenShannon
    from streameval.metrics.fit import (
        R2,
        AdjustedR2,
        Concordance,
        ExplainedVariance,
        PearsonR,
        ResidualStd,
    )
    from streameval.metrics.forecasts import (
        CRPS,
        MASE,
        RMSSE,
        Coverage,
        IntervalScore,
        IntervalWidth,
        WeightedQuantileLoss,
    )
    from streameval.metrics.hinge import HingeLoss
    from streameval.metrics.means import Mean, MeanLoss
    from streameval.metrics.probability import (
        Brier,
        CalibrationError,
        KLDivergence,
        LogLoss,
        NormalizedEntropy,
        Perplexity,
    )
    from streameval.metrics.quantiles import ErrorQuantile, MedianAE
    from streameval.metrics.ranking import (
        ROCAUC,
        AveragePrecision,
        EqualErrorRate,
        KolmogorovSmirnov,
    )
    from streameval.metrics.rates import (
        F1,
        NPV,
        FalseNegativeRate,
        FalsePositiveRate,
        FBeta,
        Jaccard,
        Precision,
        Recall,
        SelectionRate,
        Specificity,
    )
    from streameval.metrics.regression import (
        MAE,
        MAPE,
        MSE,
        MSLE,
        RMSE,
        RMSLE,
        SMAPE,
        WAPE,
        CalibrationRatio,
        Huber,
        MaxError,
        MeanError,
        Pinball,
        TweedieDeviance,
    )
    from streameval.metrics.retrieval import MAP, MRR, NDCG, HitRate, PrecisionAtK, RecallAtK

__version__ = "0.2.0"
__all__ = [
    "CRPS",
    "F1",
    "MAE",
    "MAP",
    "MAPE",
    "MASE",
    "MCC",
    "METRICS",
    "MRR",
    "MSE",
    "MSLE",
    "NDCG",
    "NPV",
    "PSI",
    "R2",
    "RMSE",
    "RMSLE",
    "RMSSE",
    "ROCAUC",
    "SMAPE",
    "WAPE",
    "Accumulator",
    "Accuracy",
    "AdjustedMutualInfo",
    "AdjustedR2",
    "AdjustedRand",
    "AveragePrecision",
    "BalancedAccuracy",
    "Bootstrap",
    "Brier",
    "CalibrationError",
    "CalibrationRatio",
    "CohenKappa",
    "Compare",
    "Completeness",
    "Concordance",
    "ConfusionMatrix",
    "Coverage",
    "Decayed",
    "DelayedLabels",
    "EqualErrorRate",
    "ErrorQuantile",
    "ExplainedVariance",
    "FBeta",
    "FalseNegativeRate",
    "FalsePositiveRate",
    "FowlkesMallows",
    "GeometricMean",
    "GroupBy",
    "HammingLoss",
    "HingeLoss",
    "HitRate",
    "Homogeneity",
    "Huber",
    "InputError",
    "IntervalScore",
    "IntervalWidth",
    "InvalidRow",
    "Jaccard",
    "Jackknife",
    "JensenShannon",
    "KLDivergence",
    "KolmogorovSmirnov",
    "LogLoss",
    "MaxError",
    "Mean",
    "MeanError",
    "MeanLoss",
    "MedianAE",
    "Metric",
    "MutualInfo",
    "NormalizedEntropy",
    "NormalizedMutualInfo",
    "PearsonR",
    "PerColumn",
    "Perplexity",
    "Pinball",
    "Precision",
    "PrecisionAtK",
    "Rand",
    "Recall",
    "RecallAtK",
    "ResidualStd",
    "Rolling",
    "SelectionRate",
    "Specificity",
    "Suite",
    "TimeWindow",
    "TopKAccuracy",
    "TweedieDeviance",
    "VMeasure",
    "WeightedQuantileLoss",
    "compiled",
    "from_state_dict",
    "get_num_threads",
    "load",
    "merge",
    "set_num_threads",
]

METRICS: dict[str, type[Metric]]
"""The built-in metric classes by name."""

# The metrics and wrappers are imported when they are first used, which keeps the import quick.
# A name is looked for in each of these modules in turn, so the most used come first.
_MODULES = (
    "metrics.regression",
    "metrics.fit",
    "metrics.means",
    "metrics.agreement",
    "metrics.rates",
    "metrics.confusion",
    "metrics.probability",
    "metrics.ranking",
    "metrics.quantiles",
    "metrics.retrieval",
    "metrics.clustering",
    "metrics.drift",
    "metrics.forecasts",
    "metrics.hinge",
    "compose.suite",
    "compose.windows",
    "compose.groups",
    "compose.columns",
    "compose.bootstrap",
    "compose.jackknife",
    "compose.compare",
    "compose.delayed",
)


def _find(name: str) -> Any:
    if name == "METRICS":
        kinds = [globals().get(other) or _find(other) for other in __all__ if other != name]
        return {kind.KEY: kind for kind in kinds if getattr(kind, "KEY", "")}
    for module in _MODULES:
        found = getattr(importlib.import_module(f"{__name__}.{module}"), name, None)
        if getattr(found, "__module__", None) == f"{__name__}.{module}":
            return found
    return None


if not TYPE_CHECKING:  # so that a type checker still reports a misspelt name

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(name, _find(name))

    def __dir__():
        return sorted({*globals(), *__all__})


compiled: bool = not _engine.__file__.endswith(".py")
"""Whether the fast, compiled build is in use."""

if not compiled:
    warnings.warn(
        f"streameval is running interpreted, which is far slower: {__path__[0]} is not compiled. "
        "If that is a clone, run `pip install -e .` in it. Otherwise install a C compiler, then "
        "reinstall streameval with pip's --force-reinstall --no-cache-dir",
        RuntimeWarning,
        stacklevel=2,
    )
