import sys

import pytest
from pydantic import TypeAdapter, ValidationError

from cosmili.core.registries import Registry
from cosmili.simulators.choice import AnySimulator
from cosmili.simulators.registry import PROBES, REGISTERED
from projects import REPOSITORY, run

SIMULATOR = TypeAdapter(AnySimulator)


@pytest.mark.parametrize("name", PROBES.built_ins)
def test_a_name_in_any_case_gives_its_options_which_survive_a_dump(name):
    options = SIMULATOR.validate_python(name.upper())
    assert (type(options), options.name) == (PROBES.built_ins[name], name)
    assert SIMULATOR.validate_python(SIMULATOR.dump_python(options, mode="json")) == options


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("lensng", "unknown name 'lensng'. Did you mean 'lensing'"),
        ({"name": "lensing", "command": "ls"}, "give exactly one of name"),
        ({}, "give exactly one of name"),
        (3, r"give \{name: ...\}, \{function: ...\} or \{command: ...\}"),
    ],
)
def test_faults_are_named(given, message):
    with pytest.raises(ValidationError, match=message):
        SIMULATOR.validate_python(given)


@pytest.mark.parametrize("line", [REGISTERED[0], "cosmili.simulators.options:SimulatorOptions"])
def test_a_line_needs_a_name_of_its_own(line):
    with pytest.raises(TypeError, match="needs `name"):
        Registry([*REGISTERED, line], {})


def test_checking_any_simulator_loads_no_heavy_library():
    code = """
import contextlib, sys, pydantic
from cosmili.core.errors import InputError
from cosmili.simulators.choice import AnySimulator
from cosmili.simulators.registry import PROBES

for options in map(pydantic.TypeAdapter(AnySimulator).validate_python, PROBES.built_ins):
    with contextlib.suppress(InputError):  # some need a certain number of parameters
        options.check([])
    options.identity()
print(*sys.modules)
"""
    loaded = set(run([sys.executable, "-c", code], REPOSITORY).split())
    assert not loaded & {"jax", "torch", "zarr", "matplotlib", "astropy", "sacc"}
