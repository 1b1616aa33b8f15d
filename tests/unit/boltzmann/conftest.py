from pathlib import Path

import pytest

from cosmili.config.reading import parse_analysis


@pytest.fixture
def analysis(tmp_path, monkeypatch):
    """Of the tutorial's survey, in a folder without emulators."""
    monkeypatch.chdir(tmp_path)

    def parsed(ranges, power=None, **changes):
        priors = {n: {"uniform": r} if isinstance(r, tuple) else r for n, r in ranges.items()}
        settings = {
            "name": "camb",
            "simulator": {"name": "lensing", "power": {"camb": "halofit"} | (power or {})},
            "parameters": priors,
            "observations": {"data": {"values": [1e-9] * 20}},
            "methods": "exact",
        }
        return parse_analysis(settings | changes, Path())

    return parsed
