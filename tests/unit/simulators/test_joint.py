"""Joint simulators and expressions, through `cosmili.simulator`."""

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.stats import norm

import cosmili
from cosmili.core.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:os.fork")
OWN = """
import numpy as np
from scipy.stats import norm

def simulate(theta, rng):
    hidden = np.ma.array(theta[1] + rng.normal(size=3), mask=[0, 1, 0])
    return {"first": theta[:1] + rng.normal(size=1), "second": hidden}

def log_likelihood(theta, x):
    return norm.logpdf(x["first"], theta[0]).sum() + norm.logpdf(x["second"][::2], theta[1]).sum()

def frozen(theta, rng):
    return theta + np.random.default_rng(0).normal(size=len(theta))
"""
SHEAR = {"name": "lensing", "scales": [100, 1000], "omega_nu": 0.005}
BAO = {"name": "bao", "measurements": "bao.txt", "covariance": "covariance.txt"}


@pytest.fixture
def simulator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN)
    (tmp_path / "bao.txt").write_text("0.5 13.5 DM_over_rs\n0.5 22 DH_over_rs\n")
    np.savetxt(tmp_path / "covariance.txt", 0.01 * np.eye(2))

    def made(settings, truth, **observations):
        config = {
            "name": "joint",
            "simulator": settings,
            "parameters": {name: {"normal": [value, 0.01]} for name, value in truth.items()},
            "observations": {"mock": {"truth": truth}} | observations,
            "simulations": {"count": 100},
        }
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        return cosmili.simulator("config.yaml")

    return made


def joint(**probes):
    return {"name": "joint", "probes": probes}


def test_probes_share_the_cosmology_and_keep_their_own_nuisances_and_noise(simulator):
    truth = {"omega_c": 0.15, "h": 0.7, "w": -0.8, "hrd": 100, "A_IA": 1, "deep_A_IA": -2}
    both = simulator(joint(wide=SHEAR, deep=SHEAR, bao=BAO), truth)
    x, theta = both.observation("mock"), [*truth.values()]
    shear = simulator(SHEAR, {"omega_c": 0.15, "h": 0.7, "w0": -0.8, "A_IA": 0})
    matter = (0.15 + 0.005) / 0.7**2 + 0.0486
    expected = shear.log_likelihood(
        [[*theta[:3], 1], [*theta[:3], -2]], [x["wide"], x["deep"]]
    ).sum()
    expected += simulator(BAO, {"Omega_m": 0.3, "w0": -1, "hrd": 100}).log_likelihood(
        [matter, -0.8, 100], x["bao"]
    )
    assert both.log_likelihood(theta, x) == pytest.approx(expected, rel=1e-9)
    rows = both.simulate([theta] * 2000, np.arange(2000))
    assert abs(np.corrcoef(rows["wide"][:, 0], rows["deep"][:, 0])[0, 1]) < 0.08
    failed = both.simulate([-0.1, *theta[1:]], 1)
    assert np.isnan(np.concatenate([*failed.values()])).all()
    assert both.log_likelihood([-0.1, *theta[1:]], x) == -np.inf


def test_a_users_probe_gets_its_expressions_its_parts_and_its_mask(simulator):
    own = {"function": "own.py:simulate", "log_likelihood": "own.py:log_likelihood"}
    own |= {"parameters": {"a": "10 * Omega_m", "b": "offset"}}
    values = {"bao": [13.5, 22], "mine-first": [2.5], "mine-second": [1, float("nan"), 3]}
    truth = {"hrd": 100, "offset": 2, "Omega_m": 0.3}
    both = simulator(joint(mine=own, bao=BAO), truth, data={"values": values})
    x = both.observation("data")
    assert x["mine-second"].tolist() == [1, 0, 3]
    alone = simulator(BAO, {"hrd": 100, "Omega_m": 0.3}).log_likelihood([100, 0.3], [13.5, 22])
    expected = alone + norm.logpdf([2.5, 1, 3], [3, 2, 2]).sum()
    assert both.log_likelihood([100, 2, 0.3], x) == pytest.approx(expected)


def test_a_users_probe_gets_its_own_and_the_shared_parameters_in_the_configs_order(simulator):
    own = {"function": "own.py:simulate", "log_likelihood": "own.py:log_likelihood"}
    both = simulator(joint(mine=own, bao=BAO), {"mine_a": 5, "hrd": 100})
    x = both.simulate([[5, 100]] * 200, np.arange(200))
    assert x["mine-first"].mean() == pytest.approx(5, abs=0.3)


def test_a_joints_expressions_reach_every_probe_and_theta_may_come_by_name(simulator):
    probes = joint(a=BAO, b=BAO)
    plain = simulator(probes, {"w0": -1, "a_hrd": 100, "b_hrd": 100})
    mapped = simulator(probes | {"parameters": {"w0": "-q", "hrd": "r"}}, {"q": 1, "r": 100})
    x = plain.simulate([-0.8, 98, 98], 1)
    expected = plain.log_likelihood([[-0.8, 98, 98], [-0.8, 99, 99]], x)
    for theta in ({"r": [98, 99], "q": 0.8}, pd.DataFrame({"r": [98, 99], "q": 0.8})):
        np.testing.assert_allclose(mapped.log_likelihood(theta, x), expected)
    with pytest.raises(InputError, match="not negative"):
        plain.simulate([-0.8, 98, 98], -1)


def test_a_users_probe_is_tried_like_any_simulator(simulator):
    both = simulator(joint(mine={"function": "own.py:frozen"}, bao=BAO), {"hrd": 100})
    with pytest.raises(InputError, match=r"simulator\.probes\.mine: .*same"):
        both.simulate([100], 0)


def test_expressions_replace_parameters_of_one_simulator(simulator):
    plain = simulator(BAO, {"Omega_m": 0.3, "w0": -1, "hrd": 100})
    expressions = {"hrd": "h * r", "w0": -0.9, "Omega_m": "Omega_m^2"}
    mapped = simulator(BAO | {"parameters": expressions}, {"r": 150, "Omega_m": 0.5, "h": 0.7})
    np.testing.assert_allclose(
        mapped.simulate([150, 0.5, 0.7], 5), plain.simulate([0.25, -0.9, 105], 5)
    )


@pytest.mark.parametrize(
    ("settings", "names", "message"),
    [
        (joint(a=SHEAR, b=BAO), ["hrd", "A_ia"], "parameters.A_ia: the simulator does not use it"),
        (joint(a=SHEAR, b=BAO), ["hrd", "b_A_IA"], "parameters.b_A_IA: the simulator does not use"),
        (joint(a=SHEAR, b=BAO), ["h"], "probes.b: parameters.hrd: BAO needs it"),
        (joint(a=SHEAR, b=BAO), ["hrd", "A_s"], "probes.a: parameters.A_s: this matter spectrum"),
        (joint(a=SHEAR | {"parameters": {"w0": "a"}}, b=BAO), ["hrd", "a"], "b: .*default for w0"),
        (joint(a=SHEAR, b=SHEAR), ["S8", "a_h"], "probes.b: it would take a default for h"),
        (joint(b=BAO) | {"parameters": {"H0": "hrd"}}, ["hrd"], "parameters.H0: no probe takes"),
        (BAO | {"parameters": {"hrd": "h * r"}}, ["r"], "h is not sampled"),
        (joint(a=joint(b=BAO)), ["hrd"], "probes.a: unknown name 'joint'"),
        (BAO | {"parameters": {"hrd": "2 * rd"}}, ["r_d"], "parameters.hrd: unknown name 'rd'"),
        (BAO | {"parameters": {"hrd": "r", "H0": "r"}}, ["r"], "parameters.H0: BAO has none"),
        (SHEAR | {"parameters": {"dz_1": "a / 100"}}, ["a"], "dz_1: its prior reaches 1"),
    ],
)
def test_faults_are_named(simulator, settings, names, message):
    with pytest.raises(InputError, match=message):
        simulator(settings, dict.fromkeys(names, 100))
