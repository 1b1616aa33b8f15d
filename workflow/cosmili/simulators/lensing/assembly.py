"""The survey that the lensing settings describe, checked and cut."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.readers.surveys.covariance import checked_covariance, read_covariance
from cosmili.readers.surveys.files import read_survey
from cosmili.readers.surveys.redshifts import RedshiftDistribution
from cosmili.readers.surveys.survey import (
    FAMILIES,
    Entry,
    Survey,
    ordered_pair,
    tracers_of,
)
from cosmili.simulators.lensing.bins import source_bins, within_key
from cosmili.simulators.lensing.cuts import kept_by
from cosmili.simulators.lensing.settings import (
    MOST_MODES,
    TUTORIAL_BIN,
    TUTORIAL_MULTIPOLES,
    Cut,
    LensingSettings,
    LogSpacing,
)

# By tracer: the keys of its bins and of their extension, and the word for them.
BIN_KEYS = {"shear": ("bins", "nz", "source"), "counts": ("lenses", "lens_nz", "lens")}
WIDEST_UNAVERAGED_BIN = 1.8  # as the ratio of neighbouring angles


def assemble(settings: LensingSettings) -> tuple[Survey, Array]:
    """The whole survey, and the indices of the entries that the cuts keep."""
    survey = (
        _from_file(settings, settings.survey.verified()) if settings.survey else _forecast(settings)
    )
    kept = kept_by([*settings.cuts, *([Cut(max=settings.modes)] if settings.modes else [])], survey)
    if settings.angles:
        _check_modes([survey.entries[row].scale for row in kept], settings)
    if settings.covariance:
        with within_key("covariance"):
            matrix = read_covariance(settings.covariance.verified(), len(survey.entries), kept)
        survey = replace(survey, covariance=matrix)
    if survey.covariance is not None:
        with within_key("covariance" if settings.covariance else "survey"):
            block = np.ix_(kept, kept)
            survey.covariance[block] = checked_covariance(survey.covariance[block])
    elif settings.survey or settings.statistic not in (None, "cl"):
        raise InputError(
            "simulator.covariance: it is missing. Name a file that holds it, as it is computed "
            "only for spectra (cl) without a survey file."
        )
    if any(entry.statistic == "bandpower" for entry in survey.entries):
        _check_band_powers(survey, settings)
    return survey, kept


def _forecast(settings: LensingSettings) -> Survey:
    sources = settings.bins or [TUTORIAL_BIN] * ("shear" in settings.tracers)
    bins, shape_noise = source_bins(sources, not settings.covariance)
    lenses, shot_noise = source_bins(settings.lenses or [], not settings.covariance, "lenses")
    places: list[tuple[float, tuple[float, float] | None]]
    if settings.edges:
        places = [(np.sqrt(low * high), (low, high)) for low, high in _bands(settings.edges)]
    elif settings.modes:
        places = [(mode + 1.0, None) for mode in range(settings.modes)]
    else:
        places = [(scale, None) for scale in _points(settings.scales or TUTORIAL_MULTIPOLES)]
    if len(places) == 1 and not (settings.edges or settings.covariance or settings.modes):
        raise InputError(
            "simulator.scales: one multipole has no width to count modes. Use `edges`."
        )
    numbers = {"shear": range(len(bins)), "counts": range(len(lenses))}
    entries = [
        Entry(statistic, (first, second), scale, edges)
        for statistic in settings.statistics(settings.statistic or "cl")
        for first, second in product(*(numbers[tracer] for tracer in tracers_of(statistic)))
        if ordered_pair(statistic, first, second) == (first, second)
        for scale, edges in places
    ]
    return Survey(bins, entries, shape_noise=np.append(shape_noise, shot_noise), lenses=lenses)


def _from_file(settings: LensingSettings, path: Path) -> Survey:
    with within_key("survey"):
        survey = read_survey(path, settings.extensions, settings.to_read)
    held = [k for k, v in FAMILIES.items() if any(e.statistic in v for e in survey.entries)]
    if settings.statistic not in held and (settings.statistic or len(held) > 1):
        raise InputError(f"simulator.statistic: {path} holds {' and '.join(held)}. Name one.")
    family = settings.statistic or held[0]
    rows = [row for row, entry in enumerate(survey.entries) if entry.statistic in FAMILIES[family]]
    entries = [survey.entries[row] for row in rows]
    if settings.edges:
        entries = _binned(entries, _bands(settings.edges))
    elif edges := implied_edges(entries):
        entries = _binned(entries, _bands(edges))
    bins, lenses = (_bins(settings, survey, entries, tracer, path) for tracer in BIN_KEYS)
    covariance = None if survey.covariance is None else survey.covariance[np.ix_(rows, rows)]
    return Survey(bins, entries, covariance, origins=survey.origins, lenses=lenses)


def _bins(
    settings: LensingSettings, survey: Survey, entries: list[Entry], tracer: str, path: Path
) -> list[RedshiftDistribution]:
    """The n(z) of one tracer's bins, from the config or else from the file."""
    if tracer not in settings.tracers:
        return []
    key, extension, kind = BIN_KEYS[tracer]
    numbers = [n for e in entries for n, t in zip(e.pair, e.tracers, strict=True) if t == tracer]
    if not numbers:
        raise InputError(f"simulator.tracers: {path} has no such measurements of {tracer}.")
    given, stored, used = getattr(settings, key), getattr(survey, key), 1 + max(numbers)
    bins = source_bins(given, False, key)[0] if given else stored
    if not bins and survey.unused_nz:
        raise InputError(
            f"simulator.extensions.{extension}: {path} does not tell which n(z) its measurements "
            f"are of. Choose from {', '.join(survey.unused_nz)}, as in "
            f"`extensions: {{{extension}: NAME}}`."
        )
    if len(bins) != (needed := max(len(stored), used)):
        raise InputError(
            f"simulator.{key}: {path} measures {needed} {kind} bins, but n(z) is known for "
            f"{len(bins)}. Give one for each here, as in `{key}: [{{table: nz.txt}}]`."
        )
    if (chosen := getattr(settings.extensions, extension)) and needed != used:
        raise InputError(
            f"simulator.extensions.{extension}: {chosen} has {needed} bins, but the "
            f"measurements are of {used}. Choose their own n(z), or give it as `{key}`."
        )
    return bins


def _points(scales: LogSpacing | list[float], extra: int = 0) -> list[float]:
    if isinstance(scales, LogSpacing):
        return np.geomspace(scales.min, scales.max, scales.count + extra).tolist()
    return scales


def _bands(edges: LogSpacing | list[float]) -> list[tuple[float, float]]:
    return list(pairwise(_points(edges, extra=1)))


def _binned(entries: list[Entry], bands: list[tuple[float, float]]) -> list[Entry]:
    binned = {}
    for entry in entries:
        band = next(((low, high) for low, high in bands if low <= entry.scale < high), None)
        if band is None or (entry.statistic, entry.pair, band) in binned:
            fault = "shares its bin with another value" if band else "lies outside them"
            raise InputError(
                f"simulator.edges: the survey's {entry} {fault}. Give the bins of the measurement."
            )
        binned[entry.statistic, entry.pair, band] = replace(entry, edges=band, window=None)
    return list(binned.values())


def implied_edges(entries: Sequence[Entry]) -> list[float]:
    """The edges of angular bins too wide to take at their centres, as KiDS-1000's, or none."""
    bare = (e for e in entries if e.edges is None and e.window is None)
    angles = np.unique([entry.scale for entry in bare if entry.statistic in FAMILIES["xi"]])
    steps = angles[1:] / angles[:-1]
    if len(angles) < 3 or np.median(steps) <= WIDEST_UNAVERAGED_BIN:
        return []
    if not np.allclose(steps, steps[0], rtol=0.01):
        raise InputError(
            "simulator.edges: the survey's bins are too wide to be taken at their centres, and "
            "the file does not tell their edges. Give those, in arcminutes."
        )
    return (np.append(angles, angles[-1] * steps[-1]) / np.sqrt(steps.mean())).tolist()


def _check_band_powers(survey: Survey, settings: LensingSettings) -> None:
    if not all(entry.edges for entry in survey.entries):
        raise InputError(
            "simulator.edges: band powers need the edges of their bands. KiDS-1000 has "
            "`edges: {min: 100, max: 1500, count: 8}`."
        )
    if not settings.apodisation:
        raise InputError(
            "simulator.apodisation: band powers need the angles that they were measured over. "
            "KiDS-1000 has `apodisation: {min: 0.5, max: 300, width: 0.5}`."
        )


def _check_modes(modes: list[float], settings: LensingSettings) -> None:
    if not set(modes) <= set(range(1, MOST_MODES + 1)):
        raise InputError(
            f"simulator.modes: COSEBIs are numbered from 1 to at most {MOST_MODES}, but the "
            f"survey's run from {min(modes):g} to {max(modes):g}."
        )
    if settings.modes and not settings.cuts and max(modes) < settings.modes:
        raise InputError(f"simulator.modes: the survey has only {max(modes):g}.")
