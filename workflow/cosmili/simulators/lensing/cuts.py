"""Scale cuts."""

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.readers.surveys.survey import Entry, Pair, Survey, ordered_pair
from cosmili.simulators.lensing.bins import within_key
from cosmili.simulators.lensing.settings import Cut


def kept_by(cuts: list[Cut], survey: Survey) -> Array:
    """The indices of the entries that every cut keeps."""
    keep = np.ones(len(survey.entries), dtype=bool)
    scales = np.array([entry.scale for entry in survey.entries])
    for index, cut in enumerate(cuts):
        with within_key(f"cuts[{index}]"):
            rows = [row for row, entry in enumerate(survey.entries) if _applies(cut, entry)]
            if not rows:
                lenses = f", and lens bins from 1 to {len(survey.lenses)}" * bool(survey.lenses)
                raise InputError(
                    "the survey has no such statistic or pair. Bins are numbered from 1 to "
                    f"{len(survey.bins)}{lenses}."
                )
            entries = [survey.entries[row] for row in rows]
            low = _limits(cut.min or 0.0, cut, entries)
            high = _limits(cut.max or np.inf, cut, entries)
        keep[rows] &= (scales[rows] >= low) & (scales[rows] <= high) & (not cut.drop)
    if not keep.any():
        raise InputError(
            f"simulator.cuts: they leave no data. The survey's scales run from {scales.min():.4g} "
            f"to {scales.max():.4g}, and `min` and `max` bound those to keep."
        )
    return np.flatnonzero(keep)


def _applies(cut: Cut, entry: Entry) -> bool:
    return cut.statistic in (None, entry.statistic) and (
        cut.pairs is None or entry.pair in _listed(cut, entry)
    )


def _listed(cut: Cut, entry: Entry) -> list[Pair]:
    return [ordered_pair(entry.statistic, i - 1, j - 1) for i, j in cut.pairs or ()]


def _limits(given: float | list[float], cut: Cut, entries: list[Entry]) -> Array:
    """Each entry's limit. A list has one for each pair, or for each pair's first bin."""
    if not isinstance(given, list):
        return np.array(given)
    if len(kinds := {entry.tracers for entry in entries}) > 1:
        raise InputError(
            f"a list of limits cannot serve {len(kinds)} kinds of pair. Name a `statistic`."
        )
    pairs = _listed(cut, entries[0]) or sorted({entry.pair for entry in entries})
    firsts = list(dict.fromkeys(first for first, _ in pairs))
    if len(given) == len(pairs):
        return np.array([given[pairs.index(entry.pair)] for entry in entries])
    if len(given) == len(firsts):
        return np.array([given[firsts.index(entry.pair[0])] for entry in entries])
    listed = ", ".join(f"{i + 1}-{j + 1}" for i, j in pairs)
    raise InputError(
        f"it has {len(given)} limits. Give one, or {len(pairs)} for the pairs {listed}, or "
        f"{len(firsts)} for their first bins."
    )
