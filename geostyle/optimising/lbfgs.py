"""L-BFGS with no line search and no branch on a tensor's value, so that a GPU never waits for the host."""

from collections.abc import Callable

import torch
from torch import Tensor

FIRST_MOVE, LARGEST_MOVE = 0.01, 0.05  # Root mean square change of a pixel in one step.


class Lbfgs:
    """The compact form of Byrd, Nocedal and Schnabel (1994): a few matrix products in place of the two loops."""

    def __init__(self, pixels: Tensor, memory: int, precondition: Callable[[Tensor], Tensor]) -> None:
        """`precondition` is a symmetric positive guess at the inverse Hessian; its scale is found as the steps go."""
        self.memory, self.precondition = memory, precondition
        self.moves = pixels.new_zeros(memory, pixels.numel())  # s
        self.changes = torch.zeros_like(self.moves)  # P y, the preconditioned changes of gradient
        self.move_change = pixels.new_zeros(memory, memory)  # s_i . y_j where i is no later than j, else 0
        self.change_change = torch.zeros_like(self.move_change)  # y_i . P y_j
        self.scale = pixels.new_zeros(())
        self.last: tuple[Tensor, Tensor, Tensor] | None = None
        self.count = 0

    def step(self, pixels: Tensor, gradient: Tensor) -> Tensor:
        """The next picture to try."""
        shaped, gradient = self.precondition(gradient).reshape(-1), gradient.reshape(-1)
        if self.last is None:
            self.scale = FIRST_MOVE / _rms(shaped)
            move = -self.scale * shaped
        else:
            self._remember(self.last[0], gradient - self.last[1], shaped - self.last[2])
            self.last = None  # At print size, each of these vectors is 200 MB.
            move = self._direction(gradient, shaped)
        move *= (LARGEST_MOVE / _rms(move)).clamp(max=1)
        self.last = move, gradient, shaped
        return pixels + move.view(pixels.shape)

    def _remember(self, move: Tensor, change: Tensor, shaped_change: Tensor) -> None:
        slot, self.count = self.count % self.memory, self.count + 1
        curvature = move @ change
        usable = curvature > 1e-12
        self.scale = torch.where(usable, curvature / (change @ shaped_change), self.scale)
        torch.mul(move, usable, out=self.moves[slot])
        torch.mul(shaped_change, usable, out=self.changes[slot])
        used = min(self.count, self.memory)
        self.move_change[slot] = 0
        self.move_change[:used, slot] = self.moves[:used] @ change * usable
        self.move_change[slot, slot] = torch.where(usable, curvature, 1)
        self.change_change[slot, :used] = self.change_change[:used, slot] = self.changes[:used] @ change * usable

    def _direction(self, gradient: Tensor, shaped: Tensor) -> Tensor:
        used = min(self.count, self.memory)
        moves, changes, products = self.moves[:used], self.changes[:used], self.move_change[:used, :used]
        inverse = torch.linalg.inv_ex(products).inverse
        first = inverse @ (moves @ gradient)
        inner = products.diagonal() * first + self.scale * (
            self.change_change[:used, :used] @ first - changes @ gradient
        )
        return (first @ changes).sub_(shaped).mul_(self.scale).sub_((inverse.T @ inner) @ moves)


def _rms(values: Tensor) -> Tensor:
    return values.square().mean().sqrt().clamp_min(1e-20)
