"""CAMB itself, from nothing to the report, in a joint analysis."""

import camb
import numpy as np
import pyccl
import pytest
import yaml

import cosmili
from warm import WarmProject

CONFIG = """
name: camb
simulator:
  name: joint
  probes:
    shear:
      name: lensing
      power: {camb: halofit, k_max: 5, neutrinos: single}
      scales: [100, 300, 900]
    bao: {name: bao}
parameters:
  omega_c: {uniform: [0.1, 0.14]}
  A_s: {uniform: [1.2e-9, 3.2e-9]}
  hrd: {uniform: [90, 110]}
derived: {sigma8: sigma8, r_d: r_d}
observations:
  mock: {truth: {omega_c: 0.12, A_s: 2.1e-9, hrd: 100}}
methods: [exact]
draws: 1000
"""


def independent(omega_c, amplitude):
    """σ8, the sound horizon, and the shear spectrum by pyccl's own use of CAMB."""
    shared, h = {"As": amplitude, "ns": 0.9667, "mnu": 0.06}, 0.6774
    settings = camb.set_params(
        H0=100 * h, ombh2=0.0486 * h**2, omch2=omega_c, WantCls=False, **shared
    )
    results = camb.get_results(settings.set_matter_power(np.linspace(4, 0, 30), 5, nonlinear=False))
    results.Params.NonLinear = "NonLinear_pk"
    results.Params.NonLinearModel.set_params("takahashi")
    results.calc_power_spectra()
    k, z, power = results.get_nonlinear_matter_power_spectrum(hubble_units=False, k_hunit=False)
    cosmo = pyccl.CosmologyCalculator(
        Omega_c=(omega_c + 0.06 / 93.14) / h**2,
        Omega_b=0.0486,
        h=h,
        n_s=0.9667,
        A_s=amplitude,
        pk_nonlin={"a": 1 / (1 + z[::-1]), "k": k, "delta_matter:delta_matter": power[::-1]},
    )
    z = np.linspace(0, 3.5, 700)
    tracer = pyccl.WeakLensingTracer(cosmo, dndz=(z, z * np.exp(-((z / 0.75) ** 2))))
    spectrum = pyccl.angular_cl(cosmo, tracer, tracer, [100, 300, 900])
    return results.get_sigma8_0(), results.get_derived_params()["rdrag"], spectrum


@pytest.mark.filterwarnings("ignore:os.fork")
def test_the_emulator_is_fitted_tested_and_reused(tmp_path, monkeypatch, survey_file):
    survey_file("desi/dr2/desi_gaussian_bao_ALL_GCcomb_mean.txt")
    project = WarmProject(tmp_path)
    project.config.write_text(CONFIG)
    project.run()
    found = project.summary()["observations"]["mock"]["exact"]
    assert found["verdict"] == "pass"
    assert 0 < found["diagnostics"]["theory"]["worst"] < 0.05
    assert {path.stem for path in project.results.glob("plots/mock/predictions*")} == {
        "predictions-shear",
        "predictions-bao",
    }
    sigma8, sound_horizon, spectrum = independent(0.12, 2.1e-9)
    assert found["constraints"]["sigma8"]["truth"] == pytest.approx(sigma8, rel=1e-3)
    assert found["constraints"]["r_d"]["truth"] == pytest.approx(sound_horizon, rel=3e-4)

    monkeypatch.chdir(tmp_path)
    simulator = cosmili.simulator(project.config)
    stored = cosmili.load(project.results).observation("mock")
    np.testing.assert_allclose(simulator.observation("mock")["shear"], stored["shear"])
    x = simulator.simulate([[0.12, 2.1e-9, 100]] * 4000, np.arange(4000))["shear"]
    np.testing.assert_allclose(x.mean(axis=0), spectrum, rtol=3e-3)
    assert simulator.log_likelihood([0.141, 2.1e-9, 100], stored) == -np.inf

    narrower = yaml.safe_load(CONFIG)["parameters"] | {"omega_c": {"uniform": [0.11, 0.13]}}
    planned = project.edit(name="other", parameters=narrower).planned()
    assert "sample_exact" in planned
    assert not {"run_camb_shard", "fit_emulator"} & set(planned)
