"""Statistics, in a file of their own so that editing them leaves the simulator as it is."""

from pathlib import Path

import numpy as np


def count(halos):
    return len(halos)


def mean(values):
    return values @ np.loadtxt(Path(__file__).with_name("weights.txt"))
