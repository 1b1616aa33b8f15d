"""What the figures share."""

import re
from collections.abc import Iterable, Mapping
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cosmili.plotting.style import GREY, can_typeset
from cosmili.problem.labels import default_label

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999933")
BREAKS_LATEX = re.compile(r"\$|(?<!\\)[&#%]")


def method_colours(
    contours: Mapping[str, str], others: Iterable[str], chosen: Mapping[str, str]
) -> dict[str, str]:
    """`contours` has each method's style. The reference, which is filled, is grey.

    None gets a colour that the user has `chosen` for another.
    """
    free = [each for each in PALETTE if each.lower() not in chosen.values()] or PALETTE
    filled = [name for name, style in contours.items() if style == "filled"][:1]
    lines = [name for name in (*contours, *others) if name not in filled]
    return dict.fromkeys(filled, GREY) | dict(zip(lines, cycle(free)))


def drawable(labels: Mapping[str, str]) -> dict[str, str]:
    """Each label or, where Matplotlib or LaTeX cannot typeset it, one made from the name."""

    def is_fit(label: str) -> bool:
        return not BREAKS_LATEX.search(label) and can_typeset(f"${label}$")

    return {name: label if is_fit(label) else default_label(name) for name, label in labels.items()}


def panels(
    count: int, columns: int, size: tuple[float, float] = (2.4, 2.1)
) -> tuple[Figure, list[Axes]]:
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    grid = np.ravel(figure.subplots(rows, columns, squeeze=False))
    for unused in grid[count:]:
        unused.remove()
    return figure, list(grid[:count])
