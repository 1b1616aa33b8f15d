"""Each runs in a process of its own, as imports and JAX's settings last as long as one."""

import sys

from projects import REPOSITORY, run


def test_importing_the_models_changes_nothing_and_warns_of_nothing():
    code = """
import importlib, pkgutil, warnings
import jax, torch, scipy.special, scipy.sparse, astropy.io.fits, sacc  # each sets its own filters

settings, filters = dict(jax.config.values), list(warnings.filters)
shown = []
warnings.showwarning = lambda message, *_: shown.append(str(message))
for name in ("cosmology", "simulators", "plotting", "readers.surveys"):
    package = importlib.import_module(f"cosmili.{name}")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
print(
    shown,
    [name for name, value in settings.items() if jax.config.values[name] != value],
    [each for each in warnings.filters if each not in filters],
    jax.live_arrays(),
)
"""
    assert run([sys.executable, "-c", code], REPOSITORY).strip() == "[] [] [] []"


def test_a_row_function_of_a_spectrum_keeps_jaxs_defaults(tmp_path):
    (tmp_path / "sim.py").write_text(
        "def simulate(theta, rng):\n    import jax\n    return [jax.config.jax_enable_x64]\n"
    )
    code = """
import numpy as np, pydantic
from cosmili.simulators.choice import AnySimulator

given = {"function": "sim.py:simulate", "spectrum": {"wavenumbers": [0.1, 0.2]}}
simulator = pydantic.TypeAdapter(AnySimulator).validate_python(given).build(["sigma8"])
print(simulator.simulate(np.array([[0.8]]), np.zeros(1, np.uint64)).tolist())
"""
    assert run([sys.executable, "-c", code], tmp_path).strip() == "[[0.0]]"
