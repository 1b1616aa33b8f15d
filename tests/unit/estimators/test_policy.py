import math
from types import SimpleNamespace

import pytest

from cosmili.estimators.lockstep import complete
from cosmili.estimators.options import LikelihoodSettings, PosteriorSettings, RatioSettings
from cosmili.estimators.policy import (
    Candidate,
    choose_candidates,
    choose_compression,
    with_guide_that_gains,
)
from cosmili.estimators.selection import halve


def vector(values, **traits):
    """Only the traits that are given can be asked for, as the others are slow to measure."""
    known = {"is_field": False, "dimensions": 3, "values": values, "kept_values": values}
    return SimpleNamespace(**known | {"signal_directions": 0} | traits)


@pytest.mark.parametrize(
    ("traits", "name", "words"),
    [
        (vector(32), "none", "so few values (32)"),
        (vector(300, dimensions=150), "none", "so few"),
        (vector(1000, kept_values=5), "none", "other 995 are dropped"),
        (vector(256, all_discrete=False), "none", "256 values"),
        (vector(33, all_discrete=True, linear_directions=3), "canonical", "33 discrete values"),
        (vector(257, linear_directions=3), "canonical", "every parameter"),
        (vector(257, linear_directions=2, mean_tells_all=True), "canonical", "every parameter"),
        (vector(257, linear_directions=2, mean_tells_all=False), "mlp", "too few of the"),
        (vector(101, signal_directions=7), "signal", "in 7 directions"),
        (vector(999, is_field=True, mean_tells_all=True), "canonical", "field"),
        (vector(999, is_field=True, mean_tells_all=False), "cnn", "texture"),
    ],
)
def test_compression_follows_the_traits(traits, name, words):
    chosen = choose_compression(PosteriorSettings(), traits)
    assert (chosen.name, chosen.of_field) == (name, traits.is_field)
    assert words in chosen.reason


def test_a_stated_compression_measures_nothing():
    assert choose_compression(PosteriorSettings(compression="pca"), None).name == "pca"


def shortlist(settings, compression="none", **sizes):
    usual = {"rows": 10_000, "dimensions": 3, "values": 10}
    return choose_candidates(settings, compression, **usual | sizes)


@pytest.mark.parametrize(
    ("settings", "problem", "expected"),
    [
        (PosteriorSettings(), {}, "gaussian, mixture, nsf, guided gaussian, guided nsf"),
        (PosteriorSettings(), {"rows": 199}, "gaussian, mixture, nsf"),
        (PosteriorSettings(), {"compression": "cnn"}, "mixture"),
        (PosteriorSettings(guide=True), {}, "guided gaussian, guided nsf"),
        (PosteriorSettings(architecture="maf"), {}, "maf, guided maf"),
        (LikelihoodSettings(), {"compression": "cnn"}, "gaussian, mixture, nsf"),
        (LikelihoodSettings(), {"values": 13}, "gaussian, nsf"),
        (LikelihoodSettings(), {"values": 33}, "gaussian, maf"),
        (RatioSettings(), {}, "guided mixture, gaussian, mixture"),
        (RatioSettings(guide=False), {"values": 13}, "mixture"),
    ],
)
def test_candidates_come_in_order_of_preference_with_reasons(settings, problem, expected):
    candidates = shortlist(settings, **problem).full
    assert ", ".join(map(str, candidates)) == expected
    assert all(reason[0].isupper() and reason.endswith(".") for reason in candidates.values())


def test_a_guide_that_gains_much_spares_the_candidates_without_it():
    listed = shortlist(PosteriorSettings()).full
    assert with_guide_that_gains(listed, 0.1) == with_guide_that_gains(listed, math.nan) == listed
    assert list(map(str, with_guide_that_gains(listed, 1))) == ["guided gaussian", "guided nsf"]


def test_only_a_small_posterior_that_is_left_to_auto_gets_a_brief_try():
    brief = shortlist(PosteriorSettings(), dimensions=4, rows=500).brief
    assert list(map(str, brief)) == ["brief nsf", "brief guided nsf"]
    for problem in {"dimensions": 5}, {"rows": 499}, {"rows": 30_000}, {"compression": "mlp"}:
        assert not shortlist(PosteriorSettings(), **problem).brief
    for given in {"architecture": "nsf"}, {"guide": False}, {"max_epochs": 9}, {"stream": True}:
        assert not shortlist(PosteriorSettings(**given)).brief
    assert not shortlist(RatioSettings()).brief


@pytest.mark.parametrize(
    ("early", "late", "winner", "words"),
    [
        ([1, 0.995, 2], [1, 0.995, 0], "a", "second halving stage"),
        ([1, 1.1, 1.2], [1, 0.5, 0], "b", "0.490 nats better than that of the a"),
        ([1, 2, 0.5], [0, 0, 0.5], "c", "first halving stage"),
    ],
)
def test_halving_favours_the_simpler_and_drops_the_far_behind(early, late, winner, words):
    def run(name, share):
        yield []
        return (early if share < 0.2 else late)["abc".index(name)]

    def enter(candidate):
        yield []
        return str(candidate)

    trainer, candidates = SimpleNamespace(run=run), [*map(Candidate, "abc")]
    chosen, reason = complete(halve(trainer, candidates, enter, 0.01, 1))
    assert chosen == Candidate(winner)
    assert words in reason
