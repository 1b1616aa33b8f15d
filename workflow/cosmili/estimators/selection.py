"""Which candidate wins: by a brief try, or by successive halving (Jamieson & Talwalkar 2016)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from cosmili.estimators.lockstep import together
from cosmili.estimators.policy import Candidate
from cosmili.estimators.schedules import FIRST_CYCLE, SECOND_CYCLE
from cosmili.estimators.trainer import Trainer, Training

# All candidates run through the first share of their schedules. The best goes on to the second
# beside the runner-up, unless that is too many nats behind.
TOO_FAR_BEHIND = 0.3
# A brief training stands if its second half gains fewer nats than this, and a guide than that.
SETTLED, GUIDE_GAIN = 0.08, 0.1

# Adds a candidate to the trainer, and gives its name there.
Enter = Callable[[Candidate], Training[str]]


class Selection(NamedTuple):
    winner: Candidate | None
    reason: str


def try_briefly(
    trainer: Trainer, candidates: Sequence[Candidate], enter: Enter, margin: float
) -> Training[Selection]:
    """Of a plain and a guided candidate. Neither wins unless the posterior proves easy."""
    losses = []
    for candidate in candidates:
        name = yield from enter(candidate)
        if not (yield from trainer.late_gain(name)) <= SETTLED:
            return Selection(None, f"The {candidate} was still improving when its schedule ended.")
        losses.append((yield from trainer.finish(name)))
    plain, guided = losses
    if guided < plain - GUIDE_GAIN:
        gain = f"A guide gained {plain - guided:.2f} nats in a brief training"
        return Selection(None, f"{gain}, so the posterior is not an easy one.")
    return Selection(
        candidates[guided < plain - margin],
        "Both brief trainings settled, so a longer one would only overfit. The validation loss was "
        f"{plain:.3f} without a guide and {guided:.3f} with one, which must gain {margin:g}.",
    )


def halve(
    trainer: Trainer, candidates: Sequence[Candidate], enter: Enter, margin: float, stretch: int
) -> Training[tuple[Candidate, str]]:
    """The best validation loss wins, with a handicap of `margin` for each place down the list.

    The stages are no longer for a schedule that is stretched. Also gives the reason.
    """
    names: dict[Candidate, str] = {}

    def ranked(entrants: Sequence[Candidate], share: float) -> Training[dict[Candidate, float]]:
        found = yield from together(trainer.run(names[each], share / stretch) for each in entrants)
        losses = {
            each: loss + margin * candidates.index(each)
            for each, loss in zip(entrants, found, strict=True)
        }
        return dict(sorted(losses.items(), key=lambda item: item[1]))

    for candidate in candidates:
        names[candidate] = yield from enter(candidate)
        yield from trainer.run(names[candidate], FIRST_CYCLE / stretch)
    # Ranked only now, since entering a candidate may have finished an earlier one.
    losses = yield from ranked(candidates, FIRST_CYCLE)
    first, *others = losses
    close = [each for each in others[:1] if losses[each] < losses[first] + TOO_FAR_BEHIND]
    final = yield from ranked([first, *close], SECOND_CYCLE)
    if not others:
        return first, "It was the only candidate."
    stage, losses = ("second", final) if close else ("first", losses)
    winner, runner_up, *_ = losses
    return winner, (
        f"After the {stage} halving stage, its validation loss was "
        f"{losses[runner_up] - losses[winner]:.3f} nats better than that of the {runner_up}, "
        f"with a handicap of {margin:.2g} for each place down the list of candidates."
    )
