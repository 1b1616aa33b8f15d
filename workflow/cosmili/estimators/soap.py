"""SOAP (Vyas et al. 2024): Adam in the eigenbasis of each matrix's gradient covariance.

It steps a stack of networks of one shape. The parameters of each are views of one row of a matrix,
so that clipping, Adam, decay and averaging are one operation each, and matrices of equal shape are
rotated as one batch. Nothing here waits for the device, and `torch.optim`, which takes as long to
import as torch itself, is not needed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import torch
from torch import Tensor

from cosmili.estimators.graphs import Graphed, side_by_side

MOMENTUM = 0.9
SQUARE_MOMENTUM = 0.99
COVARIANCE_MOMENTUM = 0.97
MAX_GRADIENT_NORM = 1.0
STEPS_PER_COVARIANCE = 2
STEPS_PER_BASIS = 20
# A longer side of a matrix is left unrotated: its basis would cost more than it gains.
MAX_SIDE = 512


class Soap:
    def __init__(self, networks: Sequence[Iterable[Tensor]], weight_decay: float) -> None:
        """`networks` has the parameters of each."""
        self.parameters = [[p for p in each if p.requires_grad] for each in networks]
        first, flat = self.parameters[0], [p.detach().flatten() for r in self.parameters for p in r]
        self.weights = torch.cat(flat).view(len(networks), -1)
        parts = self.weights.split([p.numel() for p in first], dim=1)
        # Each parameter, with a leading axis over the networks.
        self.stacked = [part.view(-1, *p.shape) for part, p in zip(parts, first, strict=True)]
        for row, own in enumerate(self.parameters):
            for parameter, view in zip(own, self.stacked, strict=True):
                parameter.data = view[row]
        self.decay = torch.cat(
            [torch.full_like(p, weight_decay * (p.ndim > 1)).flatten() for p in first]
        )
        self.mean, self.square, self._work = self.weights.new_zeros(3, *self.weights.shape)
        self._runs = _runs(first)
        self.frames = [Frame(*map(r.of, (self._work, self.mean, self.square))) for r in self._runs]
        self._precondition = Graphed(self._find_direction, self.weights.is_cuda)

    def state(self, row: int) -> dict[str, Tensor]:
        """Every tensor that a step changes for one network, to be read or filled in place."""
        state = {"weights": self.weights[row], "mean": self.mean[row], "square": self.square[row]}
        for run, frame in zip(self._runs, self.frames, strict=True):
            for place, i in enumerate(run.numbers, row * len(run.numbers)):
                state |= {f"covariance.{i}.{s}": c[place] for s, c in frame.covariances.items()}
                state |= {f"basis.{i}.{side}": b[place] for side, b in frame.bases.items()}
        return state

    def take(self, gradients: Sequence[Tensor]) -> None:
        """Those of `stacked` for the next step. Each network's are clipped on their own."""
        rows = len(work := self._work)
        torch.cat([gradient.reshape(rows, -1) for gradient in gradients], dim=1, out=work)
        work.nan_to_num_(0.0, 0.0, 0.0)
        work.mul_((MAX_GRADIENT_NORM / work.norm(dim=1, keepdim=True)).clamp(max=1.0))

    def step(self, rate: float, count: int) -> None:
        """Take step number `count`, from 1."""
        turn = count % STEPS_PER_BASIS == 0 or count in (2, 4, 8)
        self._precondition(count % STEPS_PER_COVARIANCE == 0, turn)
        unbias = (1 - SQUARE_MOMENTUM**count) ** 0.5 / (1 - MOMENTUM**count)
        self.weights.addcmul_(self.weights, self.decay, value=-rate)
        self.weights.add_(self._work, alpha=-rate * unbias)

    def _find_direction(self, observe: bool, turn: bool) -> None:
        """Turn the gradient into Adam's direction, in place."""
        work = self._work
        side_by_side([partial(frame.enter, observe, turn) for frame in self.frames], work.device)
        self.mean.lerp_(work, 1 - MOMENTUM)
        self.square.lerp_(work.square(), 1 - SQUARE_MOMENTUM)
        torch.div(self.mean, self.square.sqrt().add_(1e-10), out=work)
        side_by_side([frame.rotate_back for frame in self.frames], work.device)


@dataclass
class _Run:
    """Matrices of one shape at even distances in a row, which one view can therefore hold."""

    shape: tuple[int, int]
    starts: list[int]
    numbers: list[int]  # among all the matrices

    @property
    def gap(self) -> int:
        return self.starts[1] - self.starts[0] if self.starts[1:] else 1

    def takes(self, shape: tuple[int, int], start: int) -> bool:
        return shape == self.shape and (not self.starts[1:] or start == self.starts[-1] + self.gap)

    def of(self, flat: Tensor) -> Tensor:
        """Of shape (networks, matrices, rows, columns)."""
        size, strides = (len(flat), len(self.starts)), (flat.stride(0), self.gap)
        view = flat[:, self.starts[0] :]
        return view.as_strided((*size, *self.shape), (*strides, self.shape[1], 1))


def _runs(parameters: Sequence[Tensor]) -> list[_Run]:
    """Of the matrices that are rotated. A convolution's kernel counts as one."""
    starts, runs = accumulate((p.numel() for p in parameters), initial=0), list[_Run]()
    matrices = [(p, start) for p, start in zip(parameters, starts, strict=False) if p.ndim > 1]
    for number, (matrix, start) in enumerate(matrices):
        shape = len(matrix), matrix.shape[1:].numel()
        if not (run := next((each for each in runs if each.takes(shape, start)), None)):
            runs.append(run := _Run(shape, [], []))
        run.starts.append(start)
        run.numbers.append(number)
    return [run for run in runs if min(run.shape) <= MAX_SIDE]


class Frame:
    """The eigenbases of G Gᵀ (side 0) and Gᵀ G (side 1) for some matrices, and the moments in them.

    It is given views of shape (networks, matrices, rows, columns), and joins the first two axes.
    """

    def __init__(self, work: Tensor, mean: Tensor, square: Tensor) -> None:
        self.work, self.mean, self.square = work, mean, square
        self.bases = {
            side: torch.eye(size, device=work.device).repeat(work.shape[:2].numel(), 1, 1)
            for side, size in enumerate(work.shape[2:])
            if size <= MAX_SIDE
        }
        self.covariances = {side: 1e-12 * basis for side, basis in self.bases.items()}

    def enter(self, observe: bool, turn: bool) -> None:
        gradient = self.work.flatten(0, 1)
        if observe:
            self._observe(gradient)
        if turn:
            self._turn()
        left = self.bases[0].mT.bmm(gradient) if 0 in self.bases else gradient
        _fill(self.work, left.bmm(self.bases[1]) if 1 in self.bases else left)

    def rotate_back(self) -> None:
        direction = self.work.flatten(0, 1)
        left = self.bases[0].bmm(direction) if 0 in self.bases else direction
        _fill(self.work, left.bmm(self.bases[1].mT) if 1 in self.bases else left)

    def _observe(self, gradient: Tensor) -> None:
        for side, covariance in self.covariances.items():
            g = gradient.mT if side else gradient
            covariance.baddbmm_(g, g.mT, beta=COVARIANCE_MOMENTUM)

    def _turn(self) -> None:
        """One power iteration towards the eigenvectors, with the moments carried along."""
        for side, basis in self.bases.items():
            image = self.covariances[side] @ basis
            eigenvalues = (basis * image).sum(1, keepdim=True)
            image = image / eigenvalues.amax(2, keepdim=True).clamp(min=1e-30) + 1e-6 * basis
            order = eigenvalues.argsort(descending=True).expand_as(image)
            turned = torch.linalg.qr(image.gather(2, order)).Q
            change = basis.mT @ turned
            for moment, matrix in (self.mean, change), (self.square, change.square()):
                joined = moment.flatten(0, 1)
                _fill(moment, joined @ matrix if side else matrix.mT @ joined)
            basis.copy_(turned)


def _fill(view: Tensor, matrices: Tensor) -> None:
    view.copy_(matrices.view_as(view))
