"""Networks that are trained together learn what they would have learned alone."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from cosmili.core.allocation import BASE_MEMORY, memory_to_hold
from cosmili.core.marginals import Normal
from cosmili.core.prior import Prior
from cosmili.estimators import lockstep, soap
from cosmili.estimators.cross_validation import cross_validate
from cosmili.estimators.groups import Groups
from cosmili.estimators.loading import load_estimator, save_members
from cosmili.estimators.lockstep import complete, regroup, together
from cosmili.estimators.loop import advance, stack
from cosmili.estimators.options import PosteriorSettings
from cosmili.estimators.stack import Stack
from cosmili.estimators.training import training

PRIOR = Prior({"a": Normal(0, 1), "b": Normal(0, 1)})
SMALL = {"width": 8, "depth": 2, "max_epochs": 3, "architecture": "gaussian"}


@pytest.fixture
def sizes(monkeypatch):
    """Of the stack in each epoch."""
    found = []
    monkeypatch.setattr(
        lockstep, "advance", lambda fits, seeds: found.append(len(fits)) or advance(fits, seeds)
    )
    return found


@pytest.mark.filterwarnings("error")  # as when vmap falls back to a loop
@pytest.mark.parametrize(
    "network",
    [
        ("npe", "nsf", "mlp"),
        ("npe", "mixture", "cnn"),
        ("nle", "maf", "none"),
        ("nre", "mixture", "none"),
        ("nre", "gaussian", "none"),
    ],
    ids="-".join,
)
def test_a_stack_steps_each_network_as_if_it_were_alone(network, new_fit, monkeypatch):
    """The last one's data are spoilt. Rotations of low rank would magnify rounding errors."""
    monkeypatch.setattr(soap, "MAX_SIDE", 0)
    fits = [new_fit(*network, seed) for seed in range(3)]
    networks = [fit.network.double() for fit in fits]
    batches = [[each.double() for each in fit.loader.sample] for fit in fits]
    batches[2][1][0] = torch.nan
    for each in networks:  # as in fine-tuning
        next(p for p in each.parameters() if p.ndim > 1).requires_grad_(False)
    alone, shared = Stack([deepcopy(networks[1])], 0.1), Stack(networks, 0.1)
    for count in range(1, 6):
        losses = alone.step(batches[1:2], 0.02, count), shared.step(batches, 0.02, count)
    torch.testing.assert_close(losses[1][1], losses[0])
    torch.testing.assert_close(shared.average[1], alone.average[0])


def test_each_matrix_is_rotated_as_if_it_were_alone():
    torch.manual_seed(0)
    matrices = [[torch.randn(3, 4, requires_grad=True) for _ in range(3)] for _ in range(2)]
    alone, shared = soap.Soap([[deepcopy(matrices[1][2])]], 0.1), soap.Soap(matrices, 0.1)
    for count in range(1, soap.STEPS_PER_BASIS + 2):
        gradients = torch.randn(3, 2, 3, 4) / 30  # too small to be clipped
        for optimiser, own in (alone, gradients[2:, 1:]), (shared, gradients):
            optimiser.take(own)
            optimiser.step(0.02, count)
    torch.testing.assert_close(matrices[1][2], alone.stacked[0][0], rtol=0, atol=1e-4)


def test_matrices_of_one_shape_share_a_frame_wherever_they_lie():
    shapes = [(3, 3), (3,), (3, 3), (2, 3), (3, 3), (2, 1, 3)]
    networks = [[torch.randn(shape, requires_grad=True) for shape in shapes] for _ in range(2)]
    optimiser = soap.Soap(networks, 0)
    assert [run.numbers for run in optimiser._runs] == [[0, 1], [2, 4], [3]]
    matrices = [each.flatten(1) for each in networks[1] if each.ndim > 1]
    for run in optimiser._runs:
        assert run.of(optimiser.weights)[1].equal(torch.stack([matrices[i] for i in run.numbers]))


def test_a_fit_takes_its_whole_state_from_stack_to_stack(new_fit):
    """Their validation sets differ in size, and each is used whole."""
    first, second = (new_fit("npe", "gaussian", seed=rows, rows=rows) for rows in (100, 103))
    assert second.can_follow(first)
    stack([first, second])
    advance([first, second], [0, 1])
    before = deepcopy(second.state)
    stack([second])
    torch.testing.assert_close(second.state, before, rtol=0, atol=0)
    with second.stack.averaged():
        loss = second.network.loss(*second.loader.validation).item()
    assert second.record.validation_loss == [pytest.approx(loss)]


def test_unlike_fits_are_kept_apart(new_fit):
    leader = new_fit("npe", "gaussian")
    assert not new_fit("npe", "mixture").can_follow(leader)
    assert not new_fit("npe", "gaussian", rows=120).can_follow(leader)
    advance([ahead := new_fit("npe", "gaussian")], [0])
    assert not ahead.can_follow(leader)


def test_trainings_that_part_ways_meet_again():
    def one(name, detours):
        for _ in range(detours):
            yield [f"detour of {name}"]
        yield from regroup()
        yield [name]

    rounds = together([one("a", 0), together([one("b", 2), one("c", 1)])])
    assert [each for each in rounds if each] == [
        ["detour of b", "detour of c"],
        ["detour of b"],
        ["a", "b", "c"],
    ]


def folds(linear, **options):
    settings = PosteriorSettings(compression="none", guide=False, **SMALL)
    return cross_validate(
        settings, [linear.pairs(93)], Groups(93, PRIOR), folds=5, seed=0, **options
    )


@pytest.mark.parametrize(("sets", "stacks"), [(9, [5]), (3, [3, 1, 1]), (0, 5 * [1])])
def test_folds_are_stacked_as_far_as_memory_allows(sets, stacks, linear, sizes):
    folds(linear, memory_bytes=BASE_MEMORY + sets * memory_to_hold(93 * 5))
    assert sizes == [size for size in stacks for _ in range(3)]


def test_a_resumed_stack_ends_with_the_same_networks(linear, monkeypatch, tmp_path, sizes):
    def interrupt(_):
        if len(sizes) == 3 + 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(lockstep, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    whole = folds(linear)
    with pytest.raises(KeyboardInterrupt):
        folds(linear, checkpoint=tmp_path, progress=interrupt)
    resumed = folds(linear, checkpoint=tmp_path)
    assert sizes == 6 * [5]
    weights = [[m.network.state_dict() for m in each.members] for each in (whole, resumed)]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_the_members_of_a_job_are_stored_with_their_folds(linear, tmp_path):
    members = [folds(linear), folds(linear)]
    save_members(members, tmp_path)
    loaded = load_estimator(tmp_path)
    assert (len(loaded.members), len(loaded.blind_to(4).members)) == (10, 2)


@pytest.mark.parametrize("case", ["guided", "module", "stream"])
def test_members_are_stacked_unless_their_steps_may_differ(case, linear, sizes, tmp_path):
    (tmp_path / "net.py").write_text("from torch import nn\nnet = nn.BatchNorm1d(3)\n")
    given = {
        "guided": {"guide": True},
        "module": {"compression": f"{tmp_path}/net.py:net"},
        "stream": {"stream": True, "guide": False},
    }
    settings, source = PosteriorSettings(**SMALL, **given[case]), [linear.pairs(200)]
    first, second, _ = complete(
        together(training(settings, source, seed=seed, simulate=linear.pairs) for seed in range(3))
    )
    assert set(sizes) == {3 if case == "guided" else 1}
    assert not np.isclose(first.history["training_loss"], second.history["training_loss"]).all()
