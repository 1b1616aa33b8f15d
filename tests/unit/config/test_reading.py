import json
import sys

import jsonschema
import numpy as np
import pytest
import yaml

from cosmili.config.reading import parse_analysis, read_configs, read_yaml
from cosmili.config.schema import schema_text
from cosmili.core.errors import InputError
from cosmili.pipeline.launch import open_graph
from cosmili.pipeline.planning.site import Site
from cosmili.pipeline.snapshot import freeze, thaw
from cosmili.pipeline.targets import Targets
from projects import REPOSITORY, run

EXAMPLES = sorted((REPOSITORY / "config").glob("*.yaml"))
BASE = """
name: test
simulator: {name: unit_gaussian}
parameters: {a: {uniform: [0, 1]}, b: {normal: [0, 2]}}
simulations: {count: 1000}
observations: {mock: {truth: {a: 0.5, b: 0}}}
"""
TWO_NORMALS = "parameters: {a: {normal: [0, 1]}, b: {normal: [0, 2]}}\n"


def graph(change, folder):
    return open_graph(yaml.safe_load(BASE) | (yaml.safe_load(change) or {}), folder)[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("method: [npe]", "unknown key 'method'. Did you mean 'methods'?"),
        ("methods: [npe, nlee]", "methods[1]: 'nlee' is not a choice. Did you mean 'nle'?"),
        ("name: ../up", "name: '../up' names a folder"),
        ("observations:", "add the key 'observations'"),
        ("simulator: {name: lensin}", "simulator: unknown name 'lensin'. Did you mean 'lensing'?"),
        ("simulator: {name: lensing}", "parameters.a: the lensing simulator has no such"),
        ("simulator: {function: none.py:f}", "simulator.function: there is no file"),
        ("simulator: {command: 'sim {a} > out'}", "simulator.command: give one program"),
        ("simulator: {command: 'echo {c}'}", "unknown placeholder {c}"),
        ("{simulator: {command: 'echo {a}'}, methods: exact}", "exact needs a likelihood"),
        ("parameters: {a: {uniform: [1, 0]}}", "parameters.a: uniform takes [low, high]"),
        ("parameters: {a: {uniform: [1]}}", "parameters.a.uniform: [1] has the wrong number"),
        (
            "parameters: {a: {unifrom: [0, 1]}}",
            "parameters.a: unknown key 'unifrom'. Did you mean 'uniform'?",
        ),
        ("parameters: {a: {normal: [0, x]}}", "parameters.a.normal[1]: it must be a valid number"),
        ("parameters: {a: [0, 1]}", "parameters.a: expected keys and values"),
        ("parameters: {a: {fixed: 1}}", "none is free"),
        (
            'parameters: {a: {uniform: [0, 1], label: "\\beta"}}',
            "parameters.a.label: put the label in single quotes",
        ),
        (
            "correlations: [{parameters: [a, b], matrix: [[1, 0], [0, 1]]}]",
            "a must have a `normal` prior",
        ),
        (
            TWO_NORMALS + "correlations: [{parameters: [a, b], matrix: [[1, 2], [2, 1]]}]",
            "positive definite",
        ),
        (
            TWO_NORMALS + "correlations: [{parameters: [a, b], covariance: [[1, 0], [0, 1]]}]",
            "gives b a standard deviation of 1",
        ),
        ("derived: {c: {expression: a + bb}}", "derived.c: unknown name 'bb'. Did you mean 'b'?"),
        ("derived: {a: b}", "'a' names two things"),
        ("simulations: {count: -5}", "simulations.count: it must be greater than 0"),
        ("simulations: {count: 1e9, shard_size: 10}", "simulations.shard_size: 10 makes over"),
        ("simulations:", "npe needs simulations"),
        ("observations: {o: {truth: {a: 0.5}}}", "observations.o: truth: add a value for b"),
        ("observations: {o: {truth: {a: 2, b: 0}}}", "a = 2 lies outside its prior"),
        (
            "observations: {o: {values: [1, 2, 3]}}",
            "observations.o: it has 3 values, but a simulation has 2",
        ),
        ("observations: {o: {values: [1, .nan]}}", "observations.o: value 2 is nan"),
        (
            "new_prior: {parameters: {a: {uniform: [0, 1.1]}}}",
            "of the prior of a lies outside the simulations",
        ),
        (
            "new_prior: {parameters: {b: {normal: [6, 1]}}}",
            "of the prior of b lies outside the simulations",
        ),
        ("{methods: abc, simulations: null}", "abc needs simulations"),
        ("{methods: bolfi, bolfi: {points: 3}}", "bolfi.points: 2 parameters need at least 5"),
        ("bolfi: {rounds: 200}", "bolfi.rounds: it must be less than or equal to 50"),
        ("plots: {parameters: [c]}", "plots.parameters: 'c' is not inferred"),
        ("variants: {npe: {method: nle}}", "variants.npe: 'npe' is a method already"),
        ("variants: {npe_2: {method: npe}}", "GetDist would take 'npe_2' for a part of another"),
        ("variants: {a/b: {method: npe}}", "'a/b' names files"),
        ("variants: {mine: {members: 2}}", "variants.mine: add the key 'method'"),
        ("variants: {mine: {method: nppe}}", "'nppe' is not a choice. Did you mean 'npe'?"),
        ("variants: {mine: {method: mine-is}}", "'mine-is' is not a choice of method"),
        ("variants: {mine: {method: abc, members: 2}}", "variants.mine: unknown key 'members'"),
        ("variants: {mine: {method: npe, depth: 0}}", "variants.mine.depth: it must be greater"),
        ("variants: {a-b: {method: npe}, A_B: {method: nle}}", "are too alike"),
        ("{variants: {mine: {method: abc}}, methods: mine-is}", "'mine-is' is not a choice"),
        ("{variants: {b: {method: bolfi, points: 3}}, methods: b}", "variants.b.points: 2 param"),
        ("abc: {quantile: 0.1, threshold: 1}", "abc: give quantile or threshold, not both"),
        ("tsnpe: {estimator: {backend: sbi}}", "tsnpe.estimator: remove stream"),
        ("npe: {architecture: flow}", "npe.architecture: 'flow' is not a choice"),
    ],
)
def test_a_fault_gets_one_line_with_its_key(tmp_path, change, message):
    with pytest.raises(InputError) as raised:
        graph(change, tmp_path)
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


def test_other_spellings_mean_the_same(tmp_path):
    spelled = """
    simulator: UNIT_GAUSSIAN
    parameters: {a: {Uniform: [0e0, 1]}, b: {normal: [0, 2], label: $B$}}
    simulations: {Count: [1e3], shard_size: null}
    methods: NPE
    """
    assert graph(spelled, tmp_path).summary.key == graph("", tmp_path).summary.key


def test_the_order_of_parameters_is_part_of_the_key(tmp_path):
    swapped = graph("parameters: {b: {normal: [0, 2]}, a: {uniform: [0, 1]}}", tmp_path)
    assert swapped.shared.training_key != graph("", tmp_path).shared.training_key


def test_vectors_expand_in_order(tmp_path):
    change = "{parameters: {v: {normal: [0, 1], size: 2}}, observations: {o: {truth: {v: [1, 2]}}}}"
    analysis = graph(change, tmp_path).analysis
    assert analysis.names == ["v_1", "v_2"]
    assert analysis.observations["o"].true_values(analysis) == [1, 2]


def test_a_repeated_key_is_refused_with_its_line(tmp_path):
    (tmp_path / "c.yaml").write_text("name: a\nseed: 1\nseed: 2\n")
    with pytest.raises(InputError, match="line 3: 'seed' is given twice"):
        read_yaml(tmp_path / "c.yaml")


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_examples_fit_the_schema_and_survive_the_snapshot(path):
    jsonschema.validate(read_yaml(path), json.loads(schema_text()))
    site = Site(partitions={"_": {}}, on_cluster=False)
    original = Targets(open_graph(read_yaml(path), path.parent)[0], site)
    assert list(thaw(freeze(original)).tasks) == list(original.tasks)


def test_the_committed_schema_is_current():
    code = "from cosmili.config.schema import schema_text; print(schema_text())"
    assert (
        run([sys.executable, "-c", code], REPOSITORY)
        == (REPOSITORY / "config/schema.json").read_text()
    )


def test_each_path_is_relative_to_the_config_file_that_names_it(tmp_path):
    for name, value in ("base", 1), ("dr2", 2):
        (tmp_path / name).mkdir()
        (tmp_path / name / "obs.txt").write_text(f"{value} {value}")
        (tmp_path / name / "sim.py").write_text(f"def simulate(theta, rng): return {value}")
    later = "observations: {data: {file: obs.txt}}\n"
    base = BASE.replace("{name: unit_gaussian}", "{function: sim.py:simulate}")
    (tmp_path / "base/c.yaml").write_text(base.partition("observations")[0] + later)
    (tmp_path / "dr2/c.yaml").write_text(later)
    settings = read_configs([tmp_path / "base/c.yaml", tmp_path / "dr2/c.yaml"])
    analysis = parse_analysis(settings, tmp_path / "base")
    assert analysis.observations["data"].read(None)["x"].ravel().tolist() == [2, 2]
    assert analysis.simulator.function.file.path == tmp_path / "base/sim.py"


def test_a_suite_may_fill_a_part_of_the_prior_but_must_meet_it(tmp_path):
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).uniform(0.2, 0.6, (300, 2)))
    design = "{parameters: {a: {uniform: [0.2, 0.6]}}}"
    suite = f"simulations: {{theta: rows.npy, x: rows.npy, design: {design}}}"
    graph(suite, tmp_path)
    with pytest.raises(InputError, match=r"prior of b lies outside .* reach from 0\.2"):
        graph(suite + "\nnew_prior: {parameters: {b: {fixed: 1}}}", tmp_path)
