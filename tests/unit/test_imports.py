"""Imports run one way and change nothing, and only a method's own folder knows its name."""

import ast
import sys
from graphlib import TopologicalSorter

from cosmili.methods.registry import METHODS
from projects import REPOSITORY, run

PACKAGE = REPOSITORY / "workflow" / "cosmili"
# Each may import only from those before it.
ORDER = [
    *("core", "storage", "plotting", "cosmology", "readers", "usercode", "boltzmann"),
    *(
        "statistics",
        "simulators",
        "sampling",
        "estimators",
        "diagnostics",
        "problem",
        "report",
        "tasks",
    ),
    *("methods", "config", "terminal", "pipeline", "results", "comparison", "notebook", "cli"),
]
TREES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): ast.parse(path.read_text())
    for path in PACKAGE.rglob("*.py")
    if path != PACKAGE / "__init__.py"
}
UNCHANGED_BY_IMPORTS = """
import gc, importlib, os, pkgutil, sys, warnings
import jax, matplotlib, matplotlib.pyplot, getdist.plots, sbi.inference, torch, zarr, zuko
import arviz_stats, astropy.io.fits, sacc, sklearn.gaussian_process, typer, jax_cosmo

def state():
    settings = jax.config.values, dict(matplotlib.rcParams), torch.get_default_dtype()
    own = getdist.chains.print_load_details, gc.get_threshold(), list(sys.path), dict(os.environ)
    return repr((settings, own, warnings.filters))

before = state()
import cosmili
for module in pkgutil.walk_packages(cosmili.__path__, "cosmili."):
    importlib.import_module(module.name)
    assert state() == before, module.name
"""


def imported(tree):
    """Anywhere: within functions and for type checkers too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("cosmili."):
            names = [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
            yield from {name.removeprefix("cosmili.") for name in names} & TREES.keys()


GRAPH = {module: set(imported(tree)) for module, tree in TREES.items()}


def test_no_package_imports_from_a_later_one():
    place = {module: ORDER.index(module.split(".")[0]) for module in GRAPH}
    assert not [(a, b) for a, imports in GRAPH.items() for b in imports if place[b] > place[a]]


def test_there_is_no_cycle():
    assert set(TopologicalSorter(GRAPH).static_order()) == GRAPH.keys()


def test_planning_a_run_loads_no_heavy_library():
    code = "import sys, cosmili.pipeline.launch, cosmili.pipeline.scripts; print(*sys.modules)"
    loaded = set(run([sys.executable, "-c", code], REPOSITORY).split())
    assert not loaded & {"torch", "jax", "zarr", "matplotlib", "sklearn", "sbi", "snakemake"}


def test_importing_changes_no_setting():
    run([sys.executable, "-c", UNCHANGED_BY_IMPORTS], REPOSITORY)


def test_a_methods_name_stands_only_in_its_own_folder():
    allowed = {
        "pipeline.format_1": set(METHODS),  # a description of what that release stored
        "estimators.options": {"npe", "nle", "nre", "fmpe"},  # the tags of stored estimators
        "config.analysis": {"npe"},  # the default of `methods`
        "results": {"npe"},  # the default of `sample`
    }
    for name, method in METHODS.items():
        for module in TREES:
            if module.startswith(method.__module__.removeprefix("cosmili.").rpartition(".")[0]):
                allowed.setdefault(module, set()).add(name)
    found = {
        (module, node.value)
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant)
        and node.value in METHODS.keys() - allowed.get(module, set())
    }
    assert not found
    pages = "".join(path.read_text() for path in (PACKAGE / "report").rglob("*.html"))
    assert not METHODS.keys() & pages.split('"')
