"""One statistic of the rows of one shard."""

from pathlib import Path

import numpy as np

from cosmili.core.failures import valid_rows
from cosmili.core.progress import Progress
from cosmili.statistics.recipe import Measurer, Recipe
from cosmili.storage.selections import Selection
from cosmili.storage.sets import SimulationSet
from cosmili.storage.shards import new_shard, rows_per_chunk


def compute_statistic(
    output: Path, *, source: Selection, recipe: Recipe, purpose: str, rows: str
) -> None:
    """Writes a shard of the recipe's one statistic. `source` has the part that it is made from."""
    simulations, measurer = SimulationSet([source]), Measurer(recipe)
    count, size = len(simulations), rows_per_chunk(simulations.row_shape)
    progress = Progress(f"computing {', '.join(recipe.statistics)} of {purpose} {rows}")
    with new_shard(output, simulations.theta, simulations.seeds(0, count), {}) as shard:
        for start in range(0, count, size):
            x = simulations.read("x", start, start + size)
            failed = np.full((len(x), 1), np.nan)
            sound = valid_rows(x).any()  # a shard in which every row raised has no parts
            shard.append(
                measurer.of_simulations(simulations.layout.split(x))[0] if sound else failed
            )
            progress(f"{shard.written:,} of {count:,} rows", shard.written / count)
