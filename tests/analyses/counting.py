"""Statistics, in a file of their own so that editing them leaves the simulator as it is."""


def count(halos):
    return len(halos)


def mean(values):
    return values.mean()
