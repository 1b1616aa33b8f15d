"""Stored simulations are reused while `numerics` stays the same, so the output must stay too."""

import json
import os
from pathlib import Path

import jax
import numpy as np
import pytest
import yaml
from pydantic import TypeAdapter

from cosmili.simulators.choice import AnySimulator
from cosmili.simulators.registry import PROBES

FOLDER = Path(__file__).with_name("references")
CASES = yaml.safe_load((FOLDER / "cases.yaml").read_text())
# They choose both of gaussian_mixture's components, and one needs all 64 bits.
SEEDS = np.array([1, 2**63 + 11], dtype=np.uint64)
# Relative. Other instruction sets and BLAS kernels change the output by under 1e-11, or by 2e-7
# in single precision.
TOLERANCE = 1e-8
RENEW = "run `RENEW_REFERENCES=1 pytest tests/unit/simulators/test_numerics.py`"


def parsed(case, find):
    files = {key: find(name) for key, name in case.get("files", {}).items()}
    return TypeAdapter(AnySimulator).validate_python(case["simulator"] | files)


def output(options, given):
    """Rows of data, and the log likelihood of each at its own parameters and at the other's."""
    given = dict(given)
    if "spectrum" in given:
        given = dict.fromkeys(options.support().names, given.pop("spectrum")) | given
    simulator, theta = options.build(list(given)), np.array(list(given.values()), float).T
    found = {"x": simulator.simulate(theta, SEEDS).reshape(len(SEEDS), -1)}
    if options.has_likelihood:
        both = simulator.log_likelihood(np.r_[theta, theta[::-1]], np.r_[found["x"], found["x"]])
        found["log_likelihood"] = both[:, None]
    return found


def write(path, options, found):
    stored = {"identity": options.identity()} | {
        key: [[float(f"{value:.12g}") for value in row] for row in rows]
        for key, rows in found.items()
    }
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in stored.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def numerics_of(path):
    return json.loads(path.read_text())["identity"]["numerics"] if path.exists() else None


@pytest.fixture
def unconfigured_jax():
    """A simulator that forgets `configure_jax()` then gives other numbers."""
    jax.config.update("jax_enable_x64", False)
    yield
    jax.config.update("jax_enable_x64", True)


@pytest.mark.parametrize("name", PROBES.built_ins)
def test_every_built_in_has_a_case(name):
    covered = {case["simulator"]["name"] for case in CASES.values()}
    assert name in covered, f"Add a case for {name} to {FOLDER / 'cases.yaml'}, and {RENEW}."


@pytest.mark.usefixtures("unconfigured_jax")
@pytest.mark.parametrize("title", CASES)
def test_the_output_changes_only_with_numerics(title, survey_file):
    case, path = CASES[title], FOLDER / f"{title}.json"
    options = parsed(case, survey_file)
    found = output(options, case["theta"])
    # A reference is never overwritten under the same `numerics`.
    if os.environ.get("RENEW_REFERENCES") and numerics_of(path) != options.numerics:
        write(path, options, found)
    assert numerics_of(path) == options.numerics, f"No reference for this `numerics`: {RENEW}."

    stored = json.loads(path.read_text())
    assert options.identity() == stored.pop("identity"), "Stored simulations would be orphaned."
    assert found.keys() == stored.keys()
    tolerance = case.get("tolerance", TOLERANCE)
    for key, expected in stored.items():
        np.testing.assert_allclose(
            found[key],
            expected,
            rtol=tolerance,
            atol=tolerance * np.median(np.abs(expected)) / 10,  # for values that are near zero
            equal_nan=False,
            err_msg=f"{title} gives another {key}. If that is meant, raise "
            f"{type(options).__name__}.numerics, and to renew the reference {RENEW}.",
        )
