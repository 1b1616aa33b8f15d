from pathlib import Path
from types import SimpleNamespace

import networkx
from hypothesis import given
from hypothesis import strategies as st

from cosmili.pipeline.bundles import bundle
from cosmili.tasks.task import Runs, Stage, Task

STAGE = Stage("a:b", "c", Runs.SHARD)


def task(number, needs=(), rows=0):
    call, part = SimpleNamespace(needs=list(needs)), {"rows": SimpleNamespace(size=rows)}
    return Task(STAGE, call, "", Path(), str(number), {}, part)


@given(st.lists(st.tuples(st.sampled_from([None, "cpu", "gpu"]), st.sets(st.integers(0, 30)))))
def test_bundles_are_of_one_kind_and_never_wait_for_each_other(drawn):
    kinds = {}
    for number, (kind, needs) in enumerate(drawn):
        kinds[task(number, [each for i, each in enumerate(kinds) if i in needs])] = kind
    found = bundle(kinds, kinds.get, Path())
    job = {each: found[each].marker if each in found else each for each in kinds}
    waits = [(job[each], job[need]) for each in kinds for need in each.needs]
    assert networkx.is_directed_acyclic_graph(networkx.DiGraph([w for w in waits if w[0] != w[1]]))
    for each, together in found.items():
        assert kinds[each]
        assert {kinds[other] for other in together.tasks} == {kinds[each]}
        assert not set(each.needs) & set(together.tasks[together.tasks.index(each) :])


def test_a_large_set_of_simulations_is_still_spread_over_jobs():
    found = bundle([task(n, rows=50_000) for n in range(20)], lambda _: "gpu", Path())
    assert [len(each.tasks) for each in found.values()] == [5] * 20
