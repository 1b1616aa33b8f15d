import pytest

from cosmili.pipeline.slurm_queue import Fate, Watch


@pytest.mark.parametrize(
    ("states", "written", "latency", "fate"),
    [
        (["RUNNING", "PREEMPTED", "PREEMPTED"], False, 60, Fate.PREEMPTED),
        (["PREEMPTED", None], False, 60, Fate.PREEMPTED),
        (["PREEMPTED", "PENDING", "PREEMPTED", "RUNNING"], False, 0, None),
        ([None, None], True, 60, Fate.SUCCEEDED),
        ([None, None], False, 0, Fate.FAILED),
        ([None, None, None], False, 60, None),
        (["TIMEOUT", None], False, 60, Fate.FAILED),
    ],
)
def test_a_job_is_given_up_only_when_it_has_surely_ended(tmp_path, states, written, latency, fate):
    watch, outputs = Watch(latency), [tmp_path if written else tmp_path / "absent"]
    found = [watch.fate("7", outputs, {"7": state} if state else {}) for state in states]
    assert found == [None] * (len(states) - 1) + [fate]
