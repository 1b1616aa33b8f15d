"""How much information an estimator's compression loses, at the centre of the prior."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from cosmili.core.errors import InputError
from cosmili.core.seeds import derive_rng
from cosmili.problem.model import Model
from cosmili.problem.prior_section import PriorSection
from cosmili.storage.atomic import read_history, write_json

# Every row goes to the likelihood twice for each parameter, so large rows are fewer.
MAX_VALUES, MIN_ROWS = 5_000_000, 1000


def measure_compression(
    output: Path, *, member: Path, model: Model, prior: PriorSection, replicas: int, seed: int
) -> None:
    record: dict[str, Any] = {"name": read_history(member)["compression"]}
    if record["name"] != "none":  # only then is torch worth its import
        from cosmili.estimators.information import information_lost
        from cosmili.estimators.loading import load_estimator

        estimator, built = load_estimator(member).members[0], prior.build()
        rows = min(replicas, max(MAX_VALUES // math.prod(estimator.shape), MIN_ROWS))
        centre, rng = np.zeros(built.dimensions), derive_rng(seed, "lost")
        try:
            lost = information_lost(estimator.summarise, model.build(), built, centre, rng, rows)
            widening = dict(zip(built.free_names, lost.widening.tolist(), strict=True))
            record |= {"nats_lost": lost.nats, "widening": widening}
        except InputError as error:  # a likelihood with edges has no Fisher matrix
            record["not_measured"] = str(error)
    write_json(output, record)
