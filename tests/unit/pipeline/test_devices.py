"""A machine's GPUs, of which a stand-in for nvidia-smi lists two."""

import os
import subprocess
import sys

import numpy as np
import pytest

from cosmili.pipeline import devices

JOB = """
import os, time
from cosmili.pipeline.devices import on_device
with on_device("gpu", lambda: None, insist=False, jobs_per_gpu=1):
    print(os.environ["CUDA_VISIBLE_DEVICES"], time.time(), time.sleep(0.6) or time.time())
"""


@pytest.fixture(autouse=True)
def two_gpus(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho GPU-old; echo GPU-new\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "TMPDIR": str(tmp_path)}
    variables = os.environ.copy() | variables
    variables.pop(devices.VISIBLE, None)
    monkeypatch.setattr(os, "environ", variables)


def test_jobs_are_spread_over_the_gpus_and_never_share_one():
    devices.offer_gpus(["gpu"], try_first=True)
    command = [sys.executable, "-c", JOB]
    jobs = [subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ) for _ in range(4)]
    turns = np.array([job.communicate()[0].decode().split() for job in jobs])
    assert set(turns[:, 0]) == {"GPU-old", "GPU-new"}
    for gpu in set(turns[:, 0]):
        times = np.ravel(sorted(turns[turns[:, 0] == gpu, 1:].astype(float).tolist()))
        assert (np.diff(times) > 0).all()


def test_a_library_gets_the_gpus_that_it_can_use_or_else_the_cpu(monkeypatch, capsys):
    trial = "assert (sys.argv[1], os.environ['CUDA_VISIBLE_DEVICES']) == ('jax', 'GPU-new'), 'old'"
    monkeypatch.setattr(devices, "TRIAL", f"import os, sys; {trial}")
    devices.offer_gpus(["jax", "torch", "cpu"], try_first=True)
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("torch will run on the CPU, as the GPU failed: old.")
    for device, visible in (("jax", "GPU-new"), ("torch", "")):
        with devices.on_device(device, lambda: None, insist=False, jobs_per_gpu=1):
            assert os.environ[devices.VISIBLE] == visible
