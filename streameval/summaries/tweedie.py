"""The total of the Tweedie deviance."""

from streameval import kernels
from streameval.summaries.totals import PairTotal


class TweedieLoss(PairTotal):
    """The unit deviance for a power other than 0."""

    TERM = kernels.TWEEDIE
