"""A mean that two parts measure, and a catalogue whose length measures a rate."""

import os
from pathlib import Path


def simulate(theta, rng):
    with Path(os.environ.get("CALLS", os.devnull)).open("a") as calls:
        calls.write(".")
    return {
        "near": rng.normal(theta[0], 1, 4),
        "far": rng.normal(theta[0], 1, 6),
        "halos": rng.random((rng.poisson(30 * 2 ** theta[1]), 3)),
    }
