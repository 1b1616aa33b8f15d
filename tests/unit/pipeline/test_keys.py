"""Each field of the config is changed in turn, and must renew just the tasks that it bears on."""

import inspect
import pkgutil
import shutil
from typing import get_args

import numpy as np
import pytest
import yaml
from pydantic import BaseModel

from cosmili.config.analysis import Analysis
from cosmili.config.reading import merged, parse_analysis
from cosmili.core.sections import Pinned
from cosmili.methods.registry import METHODS
from cosmili.pipeline.edits import design_of
from cosmili.pipeline.history import History
from cosmili.pipeline.planning.site import Site
from cosmili.pipeline.targets import Targets
from cosmili.simulators.choice import SIMULATORS
from cosmili.tasks.task import Call
from projects import ANALYSES

BASE = """
name: keys
simulator: {function: linear.py:simulate, log_likelihood: linear.py:log_likelihood}
parameters: {a: {normal: [1, 0.8]}, b: {normal: [-0.5, 0.5]}, offset: {fixed: 0.25}}
derived: {total: {expression: a + b}}
simulations: {count: 3000}
observations: {given: {values: [1.0, 1.2, 1.5, -0.4]}}
diagnostics: {folds: 1, replicas: 500}
"""
ESTIMATORS = ("npe", "nle", "nre", "fmpe")
REFINED = [f"{name}-is" for name in (*ESTIMATORS, "tsnpe")]
ROUNDS = {"propose_bolfi", "propose_tsnpe"}
SIMULATING = {"simulate_shard", "simulate_selfi"}
TRIAL = {"check_simulator"}
# All that take the data themselves, and follow from no other task that does.
ON_DATA = {"write_observations", "sample_posteriors", "sample_exact", "sample_abc", "sample_selfi"}
ON_DATA |= ROUNDS
SIMULATOR = SIMULATING | ROUNDS | {"write_observations", "sample_exact"} | TRIAL
PRIOR = SIMULATOR | {"describe_chains"}
FIGURES = {"plot_observation", "plot_methods"}
REPORT, NOTHING = {"write_report"}, set()
ESTIMATOR_VALUES = {
    **{"architecture": "mixture", "compression": "pca", "summaries": 3, "guide": False},
    **{"members": 2, "stream": True, "max_epochs": 9, "patience": 0.5, "batch_size": 9},
    **{"validation_fraction": 0.3, "learning_rate": 0.1, "weight_decay": 0.5, "width": 9},
    **{"depth": 2, "components": 2, "transforms": 3, "backend": "sbi"},
}
REFINEMENT_VALUES = {"effective_samples": 500, "max_calls": 5000, "rounds": 2, "oversampling": 2}
JOB_VALUES = {"partition": "p", "gpu": True, "threads": 3, "mem_mb": 9, "runtime": 9, "at_once": 1}
RESOURCE_VALUES = {"threads": 3, "threads_per_row": 2, "mem_mb": 9, "runtime": 9, "gpu": True}
PARTITION_VALUES = {"gpu": True, "price": 2, "max_time": "1h", "max_jobs": 2, "max_mem_mb": 9}
LOOK_VALUES = {
    "legend": {"npe": "A"},
    "colours": {"npe": "red"},
    "limits": {"a": [0, 1]},
    "width": 4,
}
AXIS_VALUES = {"values": [2, 3, 4, 5], "label": "z", "data_label": "P", "log": True}
AXIS = {"plots": {"axis": {"label": "k", "values": [1, 2, 3, 4]}}}
AXIS_FILE = {"plots": {"axis": {"label": "k", "file": "x0.txt", "column": 1}}}
SUITE = {"simulations": {"count": None, "theta": "theta.txt", "x": "x{row}.txt", "column": 1}}
FROM_FILE = {"observations": {"given": {"values": None, "file": "x0.txt", "column": 1}}}
COMMAND = {"simulator": {"function": None, "command": "echo {a}"}}
SPECTRUM = {"simulator": {"spectrum": {"wavenumbers": [0.1, 0.2]}}}
FOLDS = {"diagnostics": {"folds": 5}}
CHEAP = FOLDS | {"pretraining": {"simulator": {"function": "slow.py:spring"}, "count": 500}}
CHEAP_SUITE = FOLDS | {"pretraining": {"theta": "theta.txt", "x": "x{row}.txt", "column": 1}}
PRETRAINING = {"simulate_pretraining", "check_pretraining", "compare_shapes"}
STATISTIC = {"statistics": {"own": {"function": "linear.py:simulate"}}}
OF_STATISTIC = {"compute_statistic", "train_estimator"}
ON_RAW = {"sample_exact", "sample_posteriors"}  # the first needs no statistic, the second follows
IMPORTING = {"import_simulations", "write_observations", "sample_exact", "sample_selfi"} | ROUNDS
PLAIN = {"methods": ["npe", "exact"]}
FLAT = PLAIN | {"parameters": {"a": {"normal": None, "uniform": [0, 2]}}}
FROM_CHAIN = PLAIN | {"new_prior": {"chain": "theta"}}
SHOWN = {"export_chains", "describe_chains", "write_summary"}
ON_PRIOR = {"sample_exact", "sample_posteriors", "describe_chains"}
CUT = {"describe_chains", "write_observations", "check_simulator", "simulate_shard", "sample_exact"}


def rows(prefix, values, expected, *needed):
    return [(f"{prefix}.{key}", value, expected, *needed) for key, value in values.items()]


def prior(**given):
    return {"normal": None} | given


# The field, its new value, the first stages that it renews, and what else it needs in the config.
CHANGES = [
    ("name", "other", {"write_summary"}),
    ("seed", 7, SIMULATOR),
    ("gpu", False, NOTHING),
    (
        "draws",
        500,
        ON_DATA - ROUNDS - {"write_observations", "sample_abc"}
        | {"conclude_bolfi", "conclude_tsnpe"},
    ),
    ("methods", [*METHODS][::-1], {"export_chains", "write_summary"}),
    ("variants.unused", {"method": "nle"}, NOTHING),
    (
        "variants.mine.depth",
        2,
        {"train_estimator"},
        {"variants": {"mine": {"method": "npe"}}, "methods": ["mine"]},
    ),
    ("simulator.function", "linear.py:band_powers", SIMULATOR),
    ("simulator.form", "batched", SIMULATOR),
    ("simulator.files", ["theta.txt"], SIMULATOR),
    (
        "simulator.log_likelihood",
        "slow.py:spring",
        {"write_observations", "sample_exact", "refine_posteriors", "measure_compression"},
    ),
    ("simulator.covariance", "theta.txt", {"propose_bolfi"}),
    ("simulator.fixed_noise", True, TRIAL | REPORT),
    ("simulator.time_limit", 5, NOTHING),
    *rows("simulator.resources", RESOURCE_VALUES, NOTHING),
    ("simulator.command", "echo {b}", SIMULATOR, COMMAND),
    ("simulator.conda", "theta.txt", SIMULATOR | {"create_environment"}, COMMAND),
    ("simulator.spectrum.wavenumbers", [0.1, 0.3], SIMULATOR, SPECTRUM),
    ("simulator.spectrum.box", 500, SIMULATOR, SPECTRUM),
    ("simulator.spectrum.also", ["h"], SIMULATOR, SPECTRUM),
    *[
        (f"simulator.spectrum.reference.{name}", 0.2, SIMULATOR, SPECTRUM)
        for name in ("h", "Omega_b", "Omega_m", "n_s", "sigma8")
    ],
    ("parameters.a.normal", [1, 0.7], PRIOR),
    ("parameters.a.bounds", [0, None], PRIOR),
    ("parameters.a.size", 2, PRIOR),
    *[
        (f"parameters.a.{kind}", [1, 3], PRIOR, {"parameters": {"a": prior(**{kind: [1, 2]})}})
        for kind in ("uniform", "log_uniform", "log_normal")
    ],
    ("parameters.offset.fixed", 0.5, PRIOR),
    ("parameters.a.label", "A", FIGURES | {"describe_chains"}),
    (
        "correlations",
        [{"parameters": ["a", "b"], "matrix": [[1, 0.4], [0.4, 1]]}],
        PRIOR - {"simulate_selfi"} | {"sample_selfi"},
    ),
    (
        "new_prior",
        {"parameters": {"a": {"normal": [1, 0.1]}}},
        ON_DATA - {"write_observations"} | {"describe_chains"},
    ),
    ("constraints", ["a < 2"], CUT, PLAIN),
    ("new_prior.chain", "theta", ON_PRIOR, PLAIN),
    ("new_prior.rename", {"a": "b"}, ON_PRIOR, FROM_CHAIN),
    ("new_prior.burn_in", 0.3, ON_PRIOR, FROM_CHAIN),
    ("parameters.a.periodic", True, {"describe_chains", "train_estimator"}, FLAT),
    ("parameters.a.physical", "upper", SHOWN, FLAT),
    ("blind", True, {"export_chains", "write_summary"}, PLAIN),
    ("derived.total.expression", "a - b", {"export_chains", "describe_chains", "write_summary"}),
    ("derived.total.label", "T", FIGURES | {"describe_chains"}),
    ("simulations.count", [3000, 100], {"simulate_shard"}),
    ("simulations.design", "sobol", {"simulate_shard", "write_observations"}),
    ("simulations.shard_size", 7, NOTHING),
    ("simulations.share", "other", NOTHING),
    ("simulations.theta", "x0.txt", IMPORTING, SUITE),
    ("simulations.x", "theta.txt", IMPORTING, SUITE),
    ("simulations.column", 2, IMPORTING, SUITE),
    ("simulations.columns", {"a": "b"}, IMPORTING, SUITE),
    ("simulations.group", 1, IMPORTING, SUITE),
    ("pretraining", CHEAP["pretraining"], PRETRAINING, FOLDS),
    ("pretraining.simulator.form", "batched", PRETRAINING, CHEAP),
    ("pretraining.simulator.resources.threads", 3, NOTHING, CHEAP),
    ("pretraining.without", "b", PRETRAINING, CHEAP),
    ("pretraining.count", [500, 100], {"simulate_pretraining"}, CHEAP),
    ("pretraining.design", "sobol", {"simulate_pretraining"}, CHEAP),
    ("pretraining.shard_size", 7, NOTHING, CHEAP),
    ("pretraining.columns", {"a": "b"}, {"import_simulations"}, CHEAP_SUITE),
    ("npe.pretraining", False, {"train_estimator"}, CHEAP),
    ("simulations.count", 2000, {"simulate_shard", "write_observations"}, CHEAP),
    ("observations.given.values", [0, 0, 0, 0], ON_DATA),
    ("observations.given.file", "x1.txt", ON_DATA, FROM_FILE),
    ("observations.given.column", 2, ON_DATA, FROM_FILE),
    ("observations.given.truth", {"a": 1, "b": 0}, {"write_summary"}),
    (
        "observations.mock.truth.a",
        2,
        ON_DATA,
        {"observations": {"mock": {"truth": {"a": 1, "b": 0}}}},
    ),
    *[row for name in ESTIMATORS[:3] for row in rows(name, ESTIMATOR_VALUES, {"train_estimator"})],
    *rows("fmpe", {"max_epochs": 9, "depth": 2, "members": 2}, {"train_estimator"}),
    *[row for name in REFINED for row in rows(name, REFINEMENT_VALUES, {"refine_posteriors"})],
    *[(f"{name}.shards", 2, {"propose_candidates", "evaluate_candidates"}) for name in REFINED],
    *rows(
        "bolfi",
        {"rounds": 7, "points": 30, "repeats": 9, "covariance": "simulations"},
        {"propose_bolfi"},
    ),
    *rows(
        "tsnpe",
        {"rounds": 5, "simulations": 500, "tail": 0.01, "estimator.depth": 2},
        {"propose_tsnpe"},
    ),
    ("npe.members_per_job", 2, {"train_estimator"}, {"npe": {"members": 2}}),
    ("npe.members_per_job", 2, {"write_report"}),
    ("tsnpe.members", 2, {"conclude_tsnpe"}),
    *[(f"{name}.shard_size", 7, NOTHING) for name in ("bolfi", "tsnpe", "selfi")],
    *rows(
        "selfi", {"runs": 200, "seeds": 9, "step": 0.1, "expansion": {"a": 2}}, {"simulate_selfi"}
    ),
    *rows("selfi", {"amplitude": 0.1, "length": 0.1}, {"sample_selfi"}),
    *rows("abc", {"quantile": 0.1, "threshold": 1, "summaries": "data"}, {"sample_abc"}),
    ("diagnostics.held_out", 30, {"simulate_shard", "conclude_tsnpe"}),
    ("diagnostics.held_out", 30, {"simulate_shard", "conclude_tsnpe", "sample_held_out"}, FOLDS),
    ("diagnostics.folds", 3, {"train_estimator"}),
    ("diagnostics.draws", 60, {"sample_held_out", "conclude_tsnpe"}),
    ("diagnostics.replicas", 600, {"simulate_predictions", "measure_compression"}),
    ("diagnostics.replicas", 0, {"compare_likelihood"}),
    ("figure_of_merit", ["a", "total"], {"write_summary"}),
    ("symmetries", ["flips"], {"train_estimator"}),
    ("statistics.own.function", "slow.py:spring", OF_STATISTIC | ON_DATA - ON_RAW, STATISTIC),
    ("statistics.own.of", "other", OF_STATISTIC | ON_DATA - ON_RAW, STATISTIC),
    ("statistics.own.files", ["theta.txt"], OF_STATISTIC | ON_DATA - ON_RAW, STATISTIC),
    ("npe.data", ["x"], {"write_observations", "train_estimator"}, STATISTIC),
    ("unstored", ["x"], SIMULATOR, STATISTIC),
    ("plots.parameters", ["a"], {"plot_observation"}),
    ("plots.prior", True, {"plot_observation"}),
    ("plots.overlay", {"other": "theta"}, {"plot_observation"}),
    *rows("plots", LOOK_VALUES, {"plot_observation"}),
    *rows("plots.axis", AXIS_VALUES, {"plot_observation"}, AXIS),
    ("plots.axis.file", "x1.txt", {"plot_observation"}, AXIS_FILE),
    ("plots.axis.column", 2, {"plot_observation"}, AXIS_FILE),
    ("plots.observations", 0, REPORT),
    *rows("jobs.simulate", JOB_VALUES, NOTHING),
    *rows("jobs.pretraining", JOB_VALUES, NOTHING),
    *rows("jobs.train", JOB_VALUES, NOTHING),
    *rows("plan", {"deadline": "1h", "budget": 9}, NOTHING),
    *rows("plan.partitions.p", PARTITION_VALUES | {"wait": "1m"}, NOTHING),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = shutil.copytree(ANALYSES, tmp_path_factory.mktemp("keys") / "files")
    for i, name in enumerate(("theta.txt", "theta.paramnames", "x0.txt", "x1.txt")):
        np.savetxt(folder / name, np.full((4, 2), i))
    return folder


def tasks(settings, folder):
    """By name, without a shard's rows."""
    for section in ("simulator", "simulations"):  # a key that is set to None is taken out
        settings[section] = {key: value for key, value in settings[section].items() if value}
    graph = History(folder).open(parse_analysis(settings, folder))
    Targets(graph, Site(partitions={}, on_cluster=False))["report"]
    return {design_of(task): task for task in graph.shared.tasks.values()}


def base(needed=None):
    return merged(yaml.safe_load(BASE) | {"methods": [*METHODS]}, needed or {})


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: change[0])
def test_a_field_renews_what_it_bears_on_and_nothing_else(folder, change):
    path, value, expected, *needed = change
    for key in reversed(path.split(".")):
        value = {key: value}
    before, after = tasks(base(*needed), folder), tasks(merged(base(*needed), value), folder)
    new = after.keys() - before.keys()

    def follows(task):
        return any(design_of(t) in new and not t.stage.repeatable for t in task.call.needs)

    first = {after[name].stage.name for name in new if not follows(after[name])}
    assert first == expected


def fields_within(annotation, seen):
    """The keys of a section, and of those within it."""
    is_section = inspect.isclass(annotation) and issubclass(annotation, BaseModel)
    if (
        is_section
        and annotation not in seen
        and not annotation.written_as
        and not issubclass(annotation, Pinned)
    ):
        seen.add(annotation)
        for name, field in annotation.model_fields.items():
            yield field.alias or name
            yield from fields_within(field.annotation, seen)
    for inner in get_args(annotation):
        yield from fields_within(inner, seen)


def test_no_field_is_left_out():
    declared = {
        name for root in (Analysis, *SIMULATORS.own.values()) for name in fields_within(root, set())
    }
    changed = {key for path, *_ in CHANGES for key in path.split(".")}
    assert declared - changed == {"matrix"}  # which the change of `correlations` gives


def test_the_keys_of_simulations_are_those_of_every_release(folder):
    found = tasks(base({"nle": {"compression": "moped"}}), folder).values()
    first = {task.stage.name: task.key for task in reversed(list(found)) if task.stage.permanent}
    assert first == {
        "simulate_shard": "9b41fa3df059",
        "simulate_derivatives": "966365d07c00",
        "simulate_selfi": "17c80f0f6aac",
        "propose_bolfi": "522c02f6e639",
        "propose_tsnpe": "b24e4ef64852",
        "simulate_round": "c2030254f8f0",
    }


def test_an_upgrade_renews_all_but_the_simulations(folder, monkeypatch):
    before = tasks(base(), folder)
    monkeypatch.setattr("cosmili.tasks.source.__version__", "99")
    kept = before.keys() & tasks(base(), folder).keys()
    assert {before[name].stage.name for name in kept} == SIMULATING | ROUNDS | {"simulate_round"}


def test_every_stage_takes_just_what_it_is_given(folder):
    def check(call, *positional, **part):
        inspect.signature(pkgutil.resolve_name(call.function)).bind(
            *positional, **call.given, **part
        )
        for value in call.given.values():
            for inner in value.values() if isinstance(value, dict) else ():
                if isinstance(inner, Call):
                    check(inner)

    for task in tasks(
        base({"npe-is": {"shards": 2}, "nle": {"compression": "moped"}}), folder
    ).values():
        check(task.call, task.path, **task.part)
        assert all(f"{{{name}}}" in task.stage.output for name in task.part)
