"""The guided analysis and the recipes, with the files and commands of their own pages.

Only the configs are edited, to make the runs short.
"""

import re
import shlex
import shutil
import sys
from contextlib import chdir

import numpy as np
import pytest
import yaml
from typer.testing import CliRunner

import cosmili
from cosmili.cli.main import app
from projects import REPOSITORY, run
from warm import WarmProject

BRIEF = {"max_epochs": 25, "architecture": "gaussian", "guide": False}
COSMILI = [sys.executable, "-c", "from cosmili.cli.main import main; main()"]
UNTESTED = {"folds": 1, "replicas": 0}


class Reader:
    """Someone who saves a page's files in a folder, and types its commands there."""

    def __init__(self, page, folder):
        self.text, self.folder = (REPOSITORY / "docs" / page).read_text(), folder
        self.files = dict(re.findall(r"^```\w+\n# (\S+)\n(.*?)^```", self.text, re.M | re.S))
        self.commands = [shlex.split(line) for line in re.findall(r"^\$ (.*)", self.text, re.M)]

    def save(self, *names):
        for name in names or self.files:
            (self.folder / name).write_text(self.files[name])
        return self

    def block(self, language):
        (block,) = re.findall(rf"^```{language}\n(.*?)^```", self.text, re.M | re.S)
        return block

    def project(self, config):
        project = WarmProject(self.folder)
        project.config = self.folder / config
        return project

    def follow(self, commands=None, target="report"):
        """What the last of them printed. Runs stop at `target`."""
        printed = ""
        for command in self.commands if commands is None else commands:
            match command:
                case ["python", script]:
                    printed = run([sys.executable, script], self.folder)
                case ["cosmili", "run", "--configfile", *configs]:
                    flags = ("--cores", 1, "--configfile", *configs)
                    printed = self.project(configs[0]).run(target, *flags)
                case ["cosmili", "check", "--configfile", config]:
                    assert config in self.files  # the run that follows makes the same checks
                case ["cosmili", *arguments]:
                    with chdir(self.folder):
                        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
                    assert result.exit_code == 0, result.output
                    printed = result.output
                case _:
                    pytest.fail(f"no way to follow {command}")
        return printed


def posterior(project, observation, method):
    return cosmili.load(project.results).getdist(observation, method)


def assert_recovers(samples, widest, **truth):
    for name, value in truth.items():
        assert samples.mean(name) == pytest.approx(value, abs=3 * samples.std(name)), name
        assert samples.std(name) < widest[name], name


def quoted(pattern, text):
    return [float(number) for number in re.search(pattern, text).groups()]


def first_cells(table):
    return {line.partition(" & ")[0] for line in table.splitlines()}


def test_the_first_analysis_recovers_the_truth_and_fails_the_bad_data(tmp_path):
    reader = Reader("first-analysis.md", tmp_path).save()
    project = reader.project("first.yaml").edit(
        simulations={"count": 4000},
        methods=["npe"],
        npe=BRIEF,
        draws=1000,
        diagnostics={"held_out": 100, "replicas": 200},
        plots={"observations": 1},
    )
    reader.follow(reader.commands[-2:])  # the last run includes the first
    results = project.summary()["observations"]
    widest = {"Omega_m": 0.07, "w": 0.2}
    assert_recovers(posterior(project, "mock", "npe"), widest, Omega_m=0.3, w=-1)
    assert_recovers(posterior(project, "survey", "npe"), widest, Omega_m=0.35, w=-0.9)
    assert results["survey"]["npe"]["diagnostics"]["fit"]["p_value"] > 0.05
    spoilt = results["miscalibrated"]["npe"]
    assert spoilt["verdict"] == "fail"
    assert spoilt["diagnostics"]["fit"]["p_value"] < 0.001
    assert spoilt["diagnostics"]["support"]["value"] == 8

    report = (project.results / "report.html").read_text()
    guide = reader.text.partition("## 4. Read the report")[2].partition("```")[0]
    pointed_at = re.findall(r'(?<!=)"(\w[\w ]+)"', guide)
    assert len(pointed_at) >= 5
    assert [words for words in pointed_at if words not in report] == []

    session = {}
    with chdir(tmp_path):
        exec(Reader("outputs.md", tmp_path).block("python"), session)
    np.testing.assert_allclose(
        session["theta"].mean(0), session["chain"].theta.mean(0), atol=widest["Omega_m"]
    )


def test_the_camels_table_is_read_as_published(tmp_path, survey_file):
    reader = Reader("recipes/suite.md", tmp_path).save()
    project = reader.project("camels.yaml")
    shutil.copy(
        survey_file(f"user-files/camels/{project.settings['simulations']['theta']}"), tmp_path
    )
    project.edit(nle={"max_epochs": 10}, draws=1000)  # the emulators are fitted in full
    reader.follow(target="sample")
    widest = {"Omega_m": 0.07, "sigma8": 0.03, "A_SN1": 0.6}
    assert_recovers(posterior(project, "observed", "nle"), widest, Omega_m=0.3, sigma8=0.8, A_SN1=1)


def test_peaks_and_voids_measure_what_the_power_spectrum_cannot(tmp_path):
    reader = Reader("recipes/maps.md", tmp_path).save()
    project = reader.project("maps.yaml")
    variants = {name: each | BRIEF for name, each in project.settings["variants"].items()}
    project.edit(simulations={"count": 1000}, variants=variants, draws=1000, diagnostics=UNTESTED)
    reader.follow(target="sample")
    assert posterior(project, "mock", "two-point").std("skew") > 0.15
    widest = {"rms": 0.002, "skew": 0.08}
    assert_recovers(posterior(project, "mock", "beyond"), widest, rms=0.02, skew=0.4)


def test_joint_probes_and_the_bayes_factor_are_as_the_pages_say(tmp_path, survey_file):
    survey_file("union3/lcparam_full.txt")
    joint = Reader("recipes/joint-probes.md", tmp_path).save()
    project = joint.project("lcdm.yaml").edit(draws=2000, diagnostics=UNTESTED)
    models = Reader("recipes/comparing-models.md", tmp_path).save()
    assert joint.commands[-1] == models.commands[0]
    printed = models.follow(target="diagnose")

    result = project.summary()["observations"]["real"]["exact"]
    mean, sd = quoted(r"Omega_m +(\S+) ± (\S+)", joint.text)
    assert result["constraints"]["Omega_m"]["mean"] == pytest.approx(mean, abs=0.15 * sd)
    assert result["constraints"]["Omega_m"]["sd"] == pytest.approx(sd, rel=0.1)
    chi_square = quoted(r"best χ² +(\S+)", joint.text)
    assert [result["best_fit"]["chi_square"]] == pytest.approx(chi_square, abs=0.1)
    factor = r"ln of the Bayes factor, first over second: (\S+)"
    assert quoted(factor, printed) == pytest.approx(quoted(factor, models.text), abs=0.15)
    assert quoted(factor, printed)[0] < 0


def test_the_survey_file_ends_in_a_latex_table(tmp_path, survey_file):
    survey_file("kids1000/bp_KIDS1000_with_m_bias.fits")
    reader = Reader("recipes/survey-to-table.md", tmp_path).save()
    project = reader.project("kids.yaml")
    # CAMB would take minutes, and each further free parameter takes longer to sample.
    simulator, parameters = project.settings["simulator"], project.settings["parameters"]
    del simulator["power"], parameters["A_bary"]
    held = {"omega_b": {"fixed": 0.0225}, "h": {"fixed": 0.73}, "n_s": {"fixed": 0.97}}
    project.edit(
        simulator=simulator | {"omega_nu": 0.06 / 93.14},
        parameters=parameters | held,
        draws=1000,
        diagnostics=UNTESTED,
        plots={"parameters": ["S8", "Omega_m"]},
    )
    reader.follow()

    table = (tmp_path / "table" / "constraints.tex").read_text()
    shown = reader.block("latex")
    assert first_cells(shown) == first_cells(table)
    s8 = r"\$S_8\$ & \$([\d.]+)"
    # Without CAMB, it is half a standard deviation lower, as the page says.
    assert quoted(s8, shown)[0] - quoted(s8, table)[0] == pytest.approx(0.013, abs=0.009)
    for name in re.findall(r"`([\w/-]+\.(?:pdf|tex|bib|txt|csv))`", reader.text):
        assert (tmp_path / name).exists() or (project.results / name).exists()


def test_the_dry_run_asks_the_new_cluster_for_what_the_page_says(tmp_path):
    reader = Reader("recipes/cluster.md", tmp_path)
    init, (_, folder), dry_run = reader.commands
    reader.follow([init])
    reader.folder /= folder
    name = "profiles/slurm/config.yaml"
    profile = yaml.safe_load((reader.folder / name).read_text() + reader.files[name])
    (reader.folder / name).write_text(yaml.safe_dump(profile))
    reader.save("jobs.yaml")

    printed = run([*COSMILI, *dry_run[1:]], reader.folder)
    jobs = dict(re.findall(r"^rule (\w+):\n((?:    .*\n)+)", printed, re.M))
    asked = {rule: set(re.split(r",? (?=\w+=)|\s*\n\s*", job)) for rule, job in jobs.items()}
    rows = re.findall(r"^\| `(\w+)`, which .*\| (.*) \|", reader.text, re.M)
    assert len(rows) == 2
    for rule, cell in rows:
        assert {*re.findall(r"`(.*?)`", cell), "slurm_account=my-project"} <= asked[rule]
    assert "gpu=1" not in asked["simulate_shard"]
