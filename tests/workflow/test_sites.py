"""The sites in the profile's comments, and other settings of a profile."""

import os
import re
import shlex
import shutil

import pytest
import yaml

from projects import REPOSITORY, SNAKEMAKE, run

PROFILE = (REPOSITORY / "profiles/slurm/config.yaml").read_text()
PERLMUTTER, JEAN_ZAY = (
    yaml.safe_load(re.sub(r"(?m)^# ", "", block))
    for block in re.findall(r"^# default-resources:\n(?:#  .*\n)+", PROFILE, re.MULTILINE)
)


def dry_run(folder, *resources, succeeds=True):
    """Of the default analysis."""
    command = [*SNAKEMAKE, "-n", "--profile", REPOSITORY / "profiles/slurm"]
    return run([*command, "--default-resources", *resources], folder, succeeds=succeeds)


@pytest.mark.parametrize(
    ("site", "on_cpu", "on_gpu"),
    [
        (
            PERLMUTTER,
            "-A m1234 -p cpu -t 120 -C cpu --qos=shared --mem 4000 --ntasks=1 --cpus-per-task=1",
            "-A m1234_g -p cpu -t 120 -C gpu --qos=shared --cpus-per-task=32 --gpus=1",
        ),
        (
            JEAN_ZAY,
            "-A abc@cpu -p cpu -t 120 --qos=qos_cpu-t3 --ntasks=1 --cpus-per-task=2",
            "-A abc@a100 -p cpu -t 120 -C a100 --qos=qos_gpu_a100-t3 --cpus-per-task=8 "
            "--gres=gpu:1",
        ),
    ],
    ids=["perlmutter", "jean-zay"],
)
def test_the_flags_that_arrive(on_cluster, finished, monkeypatch, site, on_cpu, on_gpu):
    project, tools = finished("small").copy(on_cluster), on_cluster / "tools"
    tools.mkdir()
    # The test cluster has no accounts, and the jobs need not start.
    sbatch = f'echo "$@" >> {tools}/calls; {shutil.which("sbatch")} --test-only "$@"; exit 1'
    for name, script in {"sbatch": sbatch, "sacctmgr": "exit 0"}.items():
        (tools / name).write_text(f"#!/bin/sh\n{script}\n")
        (tools / name).chmod(0o755)
    (tools / "config.yaml").write_text(yaml.safe_dump(yaml.safe_load(PROFILE) | site))
    monkeypatch.setenv("PATH", f"{tools}:{os.environ['PATH']}")
    project.edit(methods=["exact", "abc"], draws=300)
    printed = project.run("sample", "--profile", tools, "-k", "--retries", 0, succeeds=False)
    flags = re.findall(r"--comment \S+ (.*) -D \S+(.*) --wrap", (tools / "calls").read_text())
    assert {shlex.join("".join(each).split()) for each in flags} == {on_cpu, on_gpu}
    assert len(re.findall(r"sbatch: Job \d+ to start at", printed)) == len(flags)


def test_the_default_analysis_needs_few_jobs_and_takes_each_setting_as_it_is(tmp_path):
    settings = "use_login_node=false", "mem_mb=attempt * 16000", "gpu_model=a100", "gpu_runtime=3h"
    listed = re.findall(
        r"rule (\w+):\n(?:    .*\n)*?    resources: (.*)", dry_run(tmp_path, *settings)
    )
    queued = [resources + "," for rule, resources in listed if rule != "report"]
    assert 5 < len(queued) <= 10
    for resources in queued:
        assert " mem_mb=16000," in resources
        found = [each in resources for each in (" gpu=1,", "gpu_model=a100", "runtime=180")]
        assert found == ["device=cpu" not in resources] * 3


def test_a_misspelt_setting_is_refused(tmp_path):
    assert "Did you mean 'gpu_account'?" in dry_run(tmp_path, "gpu_acount=a", succeeds=False)
