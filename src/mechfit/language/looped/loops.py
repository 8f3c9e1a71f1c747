"""Loops whose body is a block of its own."""

from collections.abc import Callable, Sequence

import numpy as np

from mechfit.language.looped.cells import Block, Cells, Loop, Origin, flat, without_repeats
from mechfit.language.looped.steps import Copy, Repeat, Step, Until, flattened, in_order

type Body = Callable[[Block, list[Cells]], list[Cells]]

_ENDLESS = 2**62


def scan(
    block: Block, body: Body, tags: int, start: Sequence[Cells], scanned: Sequence[Cells], length: int
) -> list[Cells]:
    """The last state and the results of all the turns.

    The body is given the state and a row of each scanned array, and returns the next state and its results.
    The `tags` are those of all that it can read.
    """
    memory = block.memory
    loop = Origin(tags, block.tape.given(tags))
    state = [memory.fresh(each.shape, loop) for each in start]
    least = [without_repeats(each)[0] for each in scanned]
    rows = [memory.fresh(each.shape[1:], Origin(memory.tags_of(each))) for each in least]
    inner = Block(memory)
    whole_rows = [np.broadcast_to(row, each.shape[1:]) for row, each in zip(rows, scanned, strict=True)]
    found = body(inner, [*state, *whole_rows])
    made = found[len(state) :]
    stacked = [memory.fresh((length, *each.shape), loop) for each in made]
    turn = [
        Copy(_by_turn(least, length), flat(rows)),
        *in_order(inner, found),
        Copy(flat(made), _by_turn(stacked, length)),
        *_moving_on(block, state, found[: len(state)]),
    ]
    _add(block, loop, [Copy(flat(start), flat(state)), Repeat(turn, length)])
    return [*state, *stacked]


def repeated(block: Block, body: Body, tags: int, start: Sequence[Cells]) -> list[Cells]:
    """The state for which the body, which returns the next state and then one truth, first says false."""
    memory = block.memory
    loop = Origin(tags, block.tape.given(tags))
    state = [memory.fresh(each.shape, loop) for each in start]
    inner = Block(memory)
    *after, goes_on = body(inner, state)
    turn = [*in_order(inner, [*after, goes_on]), Until(goes_on.ravel()), *_moving_on(block, state, after)]
    _add(block, loop, [Copy(flat(start), flat(state)), Repeat(turn, _ENDLESS)])
    return state


def _by_turn(arrays: Sequence[Cells], length: int) -> Cells:
    rows = [np.broadcast_to(each.reshape(len(each), -1), (length, each[0].size)) for each in arrays]
    return np.hstack([np.empty((length, 0), np.int32), *rows])


def _moving_on(block: Block, state: Sequence[Cells], after: Sequence[Cells]) -> list[Step]:
    changes = flat(state) != flat(after)
    old = flat(state)[changes]
    new = flat(after)[changes]
    if not np.isin(new, old).any():
        return [Copy(new, old)]
    spare = block.memory.fresh(old.shape, Origin(0))  # or a cell would be overwritten before it is read
    return [Copy(new, spare), Copy(spare, old)]


def _add(block: Block, loop: Origin, steps: list[Step]) -> None:
    assert loop.node is not None
    block.loops[loop.node] = Loop(steps, flat([each.read for each in flattened(steps)]))
