"""Pictures of the maps in an observation."""

import io
from pathlib import Path

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.parts import WHOLE
from cosmili.statistics.fields import Field

MIN_SIDE, MAX_ASPECT, MAX_PANELS, MAX_COLUMNS, SHOWN_PIXELS = 16, 4, 10, 5, 64
DPI = 110


def map_pictures(observation: Path) -> dict[str, bytes]:
    """As PNG, by their captions. `observation` is an .npy file, or an .npz file of parts."""
    stored = np.load(observation)
    parts = {WHOLE: stored} if isinstance(stored, np.ndarray) else dict(stored)
    pictures = {}
    for name, values in parts.items():
        field = Field.of(values.shape)
        if field and _is_worth_showing(field):
            maps, notes = field.arranged(values[None])[0][:MAX_PANELS], []
            if maps.ndim > 3:
                maps, notes = maps[..., maps.shape[-1] // 2], ["a slice through the middle"]
            if (width := max(maps.shape[1:]) / SHOWN_PIXELS / 2) >= 1:
                notes.append(f"smoothed over {width:.2g} pixel(s) for the eye")
            title = "the data" if name == WHOLE else f"the part {name}"
            pictures[", ".join([title, *notes]) + "."] = _draw(maps, width * (width >= 1))
    return pictures


def _is_worth_showing(field: Field) -> bool:
    shortest, longest = min(field.sides), max(field.sides)
    return len(field.sides) > 1 and shortest >= MIN_SIDE and longest <= MAX_ASPECT * shortest


def _draw(maps: Array, smoothing: float) -> bytes:
    from matplotlib.figure import Figure
    from scipy.ndimage import gaussian_filter

    columns = min(len(maps), MAX_COLUMNS)
    rows, inches = -(-len(maps) // columns), min(9.5 / columns, 4.2)
    figure = Figure(figsize=(inches * columns, 1.25 * inches * rows), layout="constrained")
    for index, values in enumerate(maps):
        seen = np.isfinite(values) & ((values != 0) | (values % 1 == 0).all())  # counts may be 0
        total, share = (
            gaussian_filter(a, smoothing) for a in (np.where(seen, values, 0), 1.0 * seen)
        )
        shown = np.ma.array(total / np.maximum(share, 1e-9), mask=~seen)
        low, high = np.quantile(shown.compressed(), [0.005, 0.995]) if seen.any() else (0, 1)
        axes = figure.add_subplot(rows, columns, index + 1, xticks=[], yticks=[], facecolor="0.8")
        image = axes.imshow(shown, origin="lower", cmap="magma", vmin=low, vmax=high)
        figure.colorbar(image, location="bottom", pad=0.02).ax.tick_params(labelsize=7)
        axes.set_title(f"channel {index + 1}" * (len(maps) > 1), fontsize=9)
    figure.savefig(picture := io.BytesIO(), format="png", dpi=DPI)
    return picture.getvalue()
