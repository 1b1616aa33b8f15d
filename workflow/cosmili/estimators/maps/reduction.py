"""A training set with maps, reduced to vectors that any estimator can take."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.failures import valid_rows
from cosmili.core.parts import Layout, texture_name
from cosmili.core.progress import OnProgress
from cosmili.estimators.batch_loader import TrainingSet
from cosmili.estimators.estimator import Estimator
from cosmili.estimators.groups import Block
from cosmili.estimators.maps.front import Front, Summary
from cosmili.estimators.maps.learning import learn_remainder
from cosmili.estimators.maps.rows import PartRows, RowsInMemory, in_pieces
from cosmili.estimators.maps.templates import fit_templates
from cosmili.estimators.options import EstimatorSettings, PosteriorSettings
from cosmili.estimators.policy import MANY_VALUES, Choice
from cosmili.estimators.preprocessing import fit_preprocessing
from cosmili.estimators.steps import Project, Scale, Select
from cosmili.estimators.trainer import Trainer
from cosmili.statistics.description import Description, may_be_map, rows_to_look_at
from cosmili.statistics.fields import Symmetry
from cosmili.storage.shards import rows_per_chunk

Symmetries = Mapping[str, Collection[Symmetry]]  # by the part's name, or "" for all

USUAL_FOLDS = 5


@dataclass(frozen=True)
class Reduction:
    fronts: list[Front]  # for each fold, one that has not seen its simulations
    latent: Array
    features: Array
    simulations: int  # row i comes from the i mod this
    reasons: list[str]
    rows: PartRows
    trainer: Trainer

    @classmethod
    def of(
        cls,
        settings: EstimatorSettings,
        source: Sequence[Block],
        trainer: Trainer,
        simulations: int | None = None,
        folds: int = USUAL_FOLDS,
    ) -> Self | None:
        """None unless there are maps, and the settings leave them to us."""
        layout = _layout(source)
        if not reduces_maps(settings, layout):
            return None
        rows = _as_rows(source)
        if not (description := _describe(rows)).maps:
            return None
        simulations = simulations or len(rows.latent)
        fold_of = np.arange(len(rows.latent)) % simulations % folds
        templates = {
            name: found
            for name, grid in description.maps.items()
            if name not in rows.remade and (found := fit_templates(rows, name, grid, fold_of))
        }
        by_fold = ({name: each[fold] for name, each in templates.items()} for fold in range(folds))
        fronts = (
            [Front(description, each) for each in by_fold] if templates else [Front(description)]
        )
        features = _features(rows, fronts, fold_of % len(fronts), trainer.progress)
        named = ", ".join(description.maps) if layout.named else "The data"
        reasons = [f"{named}: maps, of which spectra and moments between scales were taken."]
        if count := sum(len(each[0].filters) for each in templates.values()):
            reasons.append(f"Their mean shows {count} pattern(s), each with a matched filter.")
        return cls(fronts, rows.latent, features, simulations, reasons, rows, trainer)

    @property
    def blocks(self) -> list[Block]:
        return _in_blocks(self.latent, self.features)

    def with_remainder(self, symmetries: Symmetries | None) -> "Reduction":
        """If a network adds to the statistics, it leaves only the rows that it has not seen."""
        (front, *_), given = self.fronts, symmetries or {}
        each = {name: given.get(name, given.get("", ())) for name in front.description.maps}
        simulation, half = np.arange(len(self.latent)) % self.simulations, self.simulations // 2
        outcome = learn_remainder(
            self.rows, front.description, self.features, simulation, each, self.trainer
        )
        reduction = replace(self, reasons=[*self.reasons, outcome.reason])
        if not (learned := outcome.learned):
            return reduction
        added = np.full((len(simulation), 2 * self.latent.shape[1]), np.nan)
        wanted = (simulation < half) & valid_rows(self.features)
        for start in range(0, len(simulation), self.simulations):
            for numbers, parts in in_pieces(self.rows, each, start, start + half):
                if (kept := wanted[numbers]).any():
                    maps = {name: part[kept] for name, part in parts.items()}
                    features = self.features[numbers[kept]]
                    added[numbers[kept]] = learned(front.description, features, maps)
        return replace(
            reduction,
            fronts=[replace(front, learned=learned)],
            latent=self.latent[simulation < half],
            features=np.hstack([self.features, added])[simulation < half],
            simulations=half,
        )

    def summarised(self, validation_fraction: float) -> "Reduction":
        """A network would learn the noise of a hundred statistics, most of which tell nothing.

        Only what the maps give is reduced: other parts may tell of a parameter by their scatter.
        """
        (front, *_), rows = self.fronts, self.rows
        labels = np.arange(self.simulations) if self.simulations < len(self.latent) else None
        data = TrainingSet(self.blocks, validation_fraction, labels=labels)
        linear = PosteriorSettings(compression="canonical")
        steps = fit_preprocessing(linear, *data.independent_sample, None, data)[0].steps
        row = int(np.argmax(valid_rows(self.features[: self.simulations])))
        whole, start = list[int](), 0
        for name, values in front.of_each(rows.parts(rows.layout.shapes, row, row + 1)).items():
            if (
                rows.made_from.get(name, name) not in front.description.maps
                and values.size <= MANY_VALUES
            ):
                whole += range(start, start + values.size)
            start += values.size
        whole += range(start, self.features.shape[1])  # the network's
        select, scale, project = cast(tuple[Select, Scale, Project], steps[:3])
        summary = Summary(select, scale, project, Select(np.array(whole, dtype=int)))
        count = summary.project.axes.shape[1]
        return replace(
            self,
            fronts=[replace(front, summary=summary)],
            features=summary(self.features),
            reasons=[*self.reasons, f"They were reduced to {count} linear combinations."],
        )

    def reduced(self, other: Sequence[Block]) -> list[Block]:
        """Further simulations of the same kind."""
        rows = _as_rows(other)
        front = self.fronts[0]
        return _in_blocks(
            rows.latent, _features(rows, [front], np.zeros(len(rows.latent), int), None)
        )

    def of_maps(self, estimator: Estimator, fold: int = 0) -> Estimator:
        """One that was trained on the vectors, made to take the data themselves."""
        choice = Choice(setting="maps", choice="statistics", reason=" ".join(self.reasons))
        history = estimator.history | {"choices": [choice, *estimator.history["choices"]]}
        if history["compression"] == "none":
            history["compression"] = "statistics of the maps"
        front = self.fronts[fold % len(self.fronts)]
        return replace(
            estimator, front=front, shape=front.description.layout.shape, history=history
        )


def reduces_maps(settings: EstimatorSettings, layout: Layout) -> bool:
    """A compression that the settings name takes a single part as it is."""
    ours = settings.backend != "sbi" and (settings.compression == "auto" or len(layout.shapes) > 1)
    return ours and any(map(may_be_map, layout.shapes.values()))


def _layout(source: Sequence[Block]) -> Layout:
    if isinstance(source, PartRows):
        return source.layout
    return Layout.whole(source[0][1].shape[1:] or (1,)) if len(source) else Layout.whole((1,))


def _as_rows(source: Sequence[Block]) -> PartRows:
    if isinstance(source, PartRows):
        return source
    latent, x = source[0] if len(source) == 1 else map(np.concatenate, zip(*source, strict=True))
    return RowsInMemory(latent, x, _layout(source))


def _describe(rows: PartRows) -> Description:
    layout, found = rows.layout, list[Array]()
    for _, parts in in_pieces(rows, layout.shapes):
        found.extend((x := layout.join(parts))[valid_rows(x)])
        if len(found) >= rows_to_look_at(layout):
            break
    sample = layout.split(np.reshape(found, (len(found), *layout.shape)))
    return Description.of(layout, sample, rows.remade)


def _features(
    rows: PartRows, fronts: list[Front], front_of: Array, progress: OnProgress | None
) -> Array:
    """NaN for the rows that failed."""
    stored = [name for name in rows.remade if name not in fronts[0].templates]
    names = [texture_name(name) if name in stored else name for name in rows.layout.shapes]
    features = None
    for numbers, parts in in_pieces(rows, names):
        valid = np.all([valid_rows(part) for part in parts.values()], axis=0)
        for index, front in enumerate(fronts):
            if (own := valid & (front_of[numbers] == index)).any():
                found = front.features(
                    parts if own.all() else {n: p[own] for n, p in parts.items()}
                )
                if features is None:
                    features = np.full((len(front_of), found.shape[1]), np.nan)
                features[numbers[own]] = found
        if progress:
            progress(f"statistics of {numbers[-1] + 1:,} of {len(front_of):,} maps")
    return np.full((len(front_of), 1), np.nan) if features is None else features


def _in_blocks(latent: Array, features: Array) -> list[Block]:
    size = rows_per_chunk(features.shape[1:])
    return [(latent[i : i + size], features[i : i + size]) for i in range(0, len(latent), size)]
