"""Figures, each as PNG and PDF."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.backends import backend_agg, backend_pdf  # noqa: F401  (once for all the jobs)
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from cosmili.report.options import FIGURE_FORMATS
from cosmili.storage.atomic import published

STYLE: Any = {"font.size": 9, "axes.formatter.limits": (-3, 4)}
PNG_DPI = 130


def draw_figures(
    output: Path, *, figures: Mapping[str, Callable[[], Figure]], for_papers: list[str]
) -> None:
    mpl.use("agg")
    with published(output) as draft, mpl.rc_context(STYLE):
        draft.mkdir()
        for name, draw in figures.items():
            # Journals want TrueType fonts, but embedding them doubles a figure's time.
            mpl.rcParams["pdf.fonttype"] = 42 if name in for_papers else 3
            _save(draw(), draft, name)


def _save(figure: Figure, folder: Path, name: str) -> None:
    # Laid out once: with an engine, each format would typeset all the labels twice.
    box = None
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    if not isinstance(engine, ConstrainedLayoutEngine):  # which fills the figure by itself
        box = figure.get_tightbbox().padded(0.08)
    figure.set_layout_engine(None)
    for suffix in FIGURE_FORMATS:
        # Undated, since the report holds PDFs and must be the same whenever it is made.
        about = {"CreationDate": None} if suffix == ".pdf" else None
        figure.savefig(folder / f"{name}{suffix}", dpi=PNG_DPI, bbox_inches=box, metadata=about)
