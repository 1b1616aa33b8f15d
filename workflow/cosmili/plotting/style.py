"""Colours, text and axes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.mathtext import MathTextParser
from matplotlib.ticker import FixedLocator, NullLocator, StrMethodFormatter

from cosmili.core.arrays import Array

GREY = "#8c8c8c"
MAX_LOG_TICKS = 5


def plain(text: str) -> str:
    """Text that Matplotlib shows as typed. It hides legend entries that start with _."""
    return text.replace("$", r"\$").replace("_", "\u200b_", text.startswith("_"))


def can_typeset(text: str) -> bool:
    try:
        MathTextParser("path").parse(text)
    except ValueError:
        return False
    return True


def with_mathematics(text: str) -> str:
    """Typeset between its dollar signs or, where Matplotlib cannot do that, as typed."""
    return text if can_typeset(text) else plain(text)


def log_x_axis(axes: Axes, points: Array) -> None:
    """A logarithmic axis around `points`, with few ticks and in plain digits: quick to draw."""
    margin = max(1.1, (points.max() / points.min()) ** 0.06)
    low, high = points.min() / margin, points.max() * margin
    decades = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high))
    for leading_digits in (np.arange(1, 10), [1, 2, 5], [1, 3], [1]):
        ticks = [tick for tick in np.outer(decades, leading_digits).flat if low <= tick <= high]
        if len(ticks) <= MAX_LOG_TICKS:
            break
    axes.set(xscale="log", xlim=(low, high))
    axes.xaxis.set(
        major_locator=FixedLocator(ticks or [points.min()]),
        major_formatter=StrMethodFormatter("{x:g}"),
        minor_locator=NullLocator(),
    )
