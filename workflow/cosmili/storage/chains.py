"""The chains of a batch of observations, as one folder."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.chain import Chain
from cosmili.storage.atomic import published


def chain_file(observation: str) -> str:
    return f"{observation}.npz"


def details_file(observation: str) -> str:
    """The file of what a method keeps for its own figures and tests."""
    return f"details/{observation}.npz"


def save_chains(
    chains: Mapping[str, Chain],
    folder: Path,
    details: Mapping[str, Mapping[str, Array]] | None = None,
) -> None:
    with published(folder) as draft:
        draft.mkdir()
        for observation, chain in chains.items():
            chain.save(draft / chain_file(observation))
        for observation, arrays in (details or {}).items():
            (path := draft / details_file(observation)).parent.mkdir(exist_ok=True)
            np.savez(path, allow_pickle=False, **arrays)
