"""Numbers within reasons, with no more precision than they have."""

LARGEST_SHOWN = 10


def chance(p_value: float) -> str:
    return f"p = {p_value:.2g}" if p_value >= 0.001 else "p < 0.001"


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def sigmas(shift: float) -> str:
    size = abs(shift)
    return f"{size:.2g} sigma" if size < LARGEST_SHOWN else f"over {LARGEST_SHOWN} sigma"


def width(ratio: float) -> str:
    """Of an error bar to another."""
    if ratio >= 2:
        return f"{ratio:.2g} times as wide" if ratio < LARGEST_SHOWN else "over 10 times as wide"
    if ratio <= 1 / LARGEST_SHOWN:
        return "under a tenth as wide"
    return f"{abs(ratio - 1):.0%} {'wider' if ratio > 1 else 'narrower'}"
