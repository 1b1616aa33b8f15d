"""Where a region's next step may be: the area that best parts too many points from too few.

`terms` are those of the points and then of the nodes, at each of which `due` points are expected.
A step is returned as its height and its walls.
"""

import numpy as np

from cosmili.core.arrays import Array
from cosmili.estimators.design.frame import Frame

DIRECTIONS, LEVELS = 24, 32


def best_quadric(
    frame: Frame, terms: Array, due: Array, rng: np.random.Generator
) -> tuple[float, Array]:
    """Of many planes, slabs and spheres."""
    count, dimensions = len(terms) - len(due), len(frame.mean)
    axes = np.vstack([frame.root, np.linalg.svd(frame.root).Vh])
    directions = np.vstack([axes, rng.normal(size=(DIRECTIONS, dimensions))])
    # The middle of two points may be in a hole.
    centres = rng.choice(terms[:count, 1 : 1 + dimensions], (2 * DIRECTIONS, 2)).mean(axis=1)
    origin = np.zeros(dimensions)
    planes = [np.concatenate([[0], each, np.zeros(len(frame.pairs[0]))]) for each in directions]
    slabs = [frame.bowl(np.outer(each, each), origin) for each in directions]
    spheres = [frame.bowl(np.eye(dimensions), centre) for centre in [origin, *centres]]
    trials = np.array(planes + slabs + spheres)
    levels, seen, expected = np.transpose([_below(row, due) for row in trials @ terms.T], (1, 0, 2))
    gain, height = _contrast(seen, expected, count)
    best = np.unravel_index(np.argmax(gain), gain.shape)
    wall = -trials[best[0]]
    wall[0] += levels[best]
    return height[best], wall[None] * LEVELS / 2 / np.ptp(levels[best[0]])


def best_box(axes: Array, terms: Array, due: Array) -> tuple[float, Array]:
    """With the interval along each axis that most exceeds what is due. Its faces may then bend."""
    count, walls = len(terms) - len(due), []
    for axis in axes:
        values = terms[:, 1 : 1 + len(axis)] @ axis
        levels, seen, expected = _below(values, due)
        first, last = np.triu_indices(len(levels), 1)
        gain, height = _contrast(seen[last] - seen[first], expected[last] - expected[first], count)
        best = np.argmax(gain * (height > 0))
        for side, level in (1, levels[first[best]]), (-1, levels[last[best]]):
            plane = np.pad(np.append(-level, axis), (0, terms.shape[1] - 1 - len(axis)))
            walls.append(side * plane * LEVELS / 2 / np.ptp(levels))
    inside = np.all(np.array(walls) @ terms.T > 0, axis=0)
    return float(_contrast(inside[:count].sum(), due @ inside[count:], count)[1]), np.array(walls)


def _below(values: Array, due: Array) -> tuple[Array, Array, Array]:
    """Levels that span the points' values, and how many points are seen and due below each."""
    own, at_nodes = values[: -len(due)], values[-len(due) :]
    levels = np.linspace(own.min() - 1e-9, own.max() + 1e-9, LEVELS + 1)
    seen = np.bincount(np.searchsorted(levels, own), minlength=LEVELS + 2)
    expected = np.bincount(np.searchsorted(levels, at_nodes), due, LEVELS + 2)
    return levels, np.cumsum(seen)[:-1], np.cumsum(expected)[:-1]


def _contrast(seen: Array, due: Array, count: int) -> tuple[Array, Array]:
    """The log likelihood that a step into an area would gain, and its height."""
    inside, outside = np.log((seen + 1) / (due + 1)), np.log((count - seen + 1) / (count - due + 1))
    return seen * inside + (count - seen) * outside, inside - outside
