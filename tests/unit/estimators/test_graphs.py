import gc

import numpy as np
import pytest
import torch
from torch import nn

from cosmili.estimators import graphs
from cosmili.estimators.graphs import Graphed, is_static, side_by_side
from cosmili.estimators.kinds import KINDS
from cosmili.estimators.learned import Blueprint
from cosmili.estimators.options import SETTINGS
from cosmili.estimators.steps import Scale
from cosmili.estimators.trainer import Trainer

on_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

STOCK = """
def net():
    return nn.Sequential(nn.Linear(3, 8), nn.BatchNorm1d(8{}), nn.Dropout(), nn.Linear(8, 2))
"""
OWN = """
class net(nn.Linear):
    def __init__(self):
        super().__init__(3, 2)

    def forward(self, y):
        return super().forward(y) + self.training * 0.1 * torch.randn(()).item()
"""


@pytest.fixture
def module(tmp_path):
    def reference(code):
        (tmp_path / "net.py").write_text(f"import torch\nfrom torch import nn\n{code}\n")
        return f"{tmp_path}/net.py:net"

    return reference


@pytest.fixture
def fits(monkeypatch):
    """Every fit that is trained."""
    added, add = [], Trainer.add

    def noting(trainer, name, fit):
        added.append(fit)
        add(trainer, name, fit)

    monkeypatch.setattr(Trainer, "add", noting)
    return added


@pytest.fixture
def recorded(monkeypatch):
    """Stands in for CUDA, and lists the arguments of each recording."""
    recordings = []

    def record(function, arguments):
        recordings.append(arguments)
        if "unrecordable" in arguments:
            raise RuntimeError
        return lambda *_: "replayed"

    monkeypatch.setattr(graphs, "_Graph", record)
    return recordings


def test_each_kind_of_arguments_is_run_once_and_then_replayed(recorded, monkeypatch):
    monkeypatch.setattr(graphs, "MAX_GRAPHS", 3)
    function = Graphed(lambda *_: "run", enabled=True)
    for size, flag in (2, True), (3, True), (2, False):
        assert [function(torch.randn(size), flag) for _ in range(3)] == ["run", *2 * ["replayed"]]
    assert [function(torch.randn(4), True) for _ in range(3)] == 3 * ["run"]
    assert len(recorded) == 3


def test_a_failed_recording_is_not_tried_again(recorded):
    function = Graphed(lambda _: "run", enabled=True)
    assert [function("unrecordable") for _ in range(4)] == 4 * ["run"]
    assert len(recorded) == 1


@pytest.mark.parametrize(
    ("method", "architecture", "compression"),
    [("npe", "nsf", "cnn"), ("nle", "maf", "none"), ("nre", "mixture", "mlp")],
)
def test_the_built_in_networks_are_static(method, architecture, compression):
    blueprint = Blueprint(method, architecture, compression, 2, (9,))
    assert is_static(KINDS[method].build(blueprint, SETTINGS[method](), Scale(*np.ones((4, 9)))))


def test_a_network_that_runs_the_users_code_is_not_static():
    class Own(nn.Identity):
        pass

    hooked, patched = nn.Identity(), nn.Identity()
    hooked.register_forward_hook(lambda *_: None)
    patched.forward = torch.neg
    assert is_static(nn.Sequential(nn.Identity()))
    assert not any(is_static(nn.Sequential(layer)) for layer in (Own(), hooked, patched))


@on_gpu
def test_a_replay_takes_new_values_and_keeps_old_results():
    totals = torch.zeros(2 * graphs.BRANCHES, 4, device="cuda")

    def accumulate(values):
        side_by_side([lambda row=row: row.add_(values) for row in totals], totals.device)
        return totals.mean()

    function = Graphed(accumulate, enabled=True)
    results = [function(torch.full((4,), float(value), device="cuda")) for value in range(1, 5)]
    assert [result.item() for result in results] == [1, 3, 6, 10]
    assert len(function.graphs) == 1


@on_gpu
def test_a_function_that_waits_for_the_device_is_run_every_time():
    count = torch.zeros((), device="cuda")
    function = Graphed(lambda: count * count.add_(1).item(), enabled=True)
    assert [function().item() for _ in range(3)] == [1, 4, 9]
    assert not function.graphs
    assert torch.rand(3, device="cuda").max().item() < 1


@on_gpu
def test_a_graph_outlives_those_before_it():
    matrix = torch.randn(64, 4096, device="cuda")
    first, second = (Graphed(lambda m: m @ m.T, enabled=True) for _ in range(2))
    for function in first, first, second, second:
        function(matrix)
    del first
    gc.collect()
    torch.cuda.empty_cache()
    torch.testing.assert_close(second(2 * matrix), 4 * matrix @ matrix.T)


@on_gpu
@pytest.mark.parametrize(
    ("method", "given", "code", "replayed"),
    [
        ("npe", {}, None, True),
        ("nle", {}, None, True),
        ("nre", {}, None, True),
        ("nle", {"architecture": "maf"}, None, True),
        ("npe", {"width": 300, "architecture": "gaussian", "guide": False}, None, True),
        ("npe", {"compression": "mlp"}, None, True),
        ("npe", {"compression": "cnn"}, None, True),
        ("npe", {}, STOCK.format(""), True),
        ("npe", {}, STOCK.format(", momentum=None"), False),  # reads its count on the host
        ("npe", {}, OWN, False),
    ],
    ids=["npe", "nle", "nre", "maf", "wide", "mlp", "cnn", "stock", "waiting", "own"],
)
def test_graphs_change_no_weight(
    method, given, code, replayed, linear, quickly, module, fits, monkeypatch
):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    given = given | ({"compression": module(code)} if code else {})
    graphed = quickly(method, linear.pairs(1000), **given)
    assert all(bool(fit.stack._training_losses.graphs) == replayed for fit in fits)
    assert all(fit.stack.optimiser._precondition.enabled for fit in fits)
    monkeypatch.setattr(graphs, "MAX_GRAPHS", 0)
    eager = quickly(method, linear.pairs(1000), **given)
    assert graphed.history["training_loss"] == eager.history["training_loss"]
    torch.testing.assert_close(
        graphed.network.state_dict(), eager.network.state_dict(), rtol=0, atol=0
    )
