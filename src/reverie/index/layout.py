"""The shape of the conversations in a corpus: who answers whom, and where turns begin and end."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reverie.index.documents import Role


class Layout(NamedTuple):
    """Arrays by position, unless they are by turn or by session. `NOBODY` stands for "no such message"."""

    previous: NDArray[Any]  # The message before, passing over tool calls.
    following: NDArray[Any]
    turn: NDArray[Any]  # A turn begins with a user's message, or with its thread.
    turn_start: NDArray[Any]
    turn_size: NDArray[Any]
    turn_answer: NDArray[Any]  # Each turn's last message.
    session_length: NDArray[Any]  # The terms in each session's messages.
    session_roles: NDArray[Any]  # For each session, how many documents each role has.
    session_reply_length: NDArray[Any]


# An array that has one more entry than there are documents gives that last entry for this position.
NOBODY = -1


def lay_out(
    role: NDArray[np.uint8], session: NDArray[np.int64], thread: NDArray[np.int64], length: NDArray[np.float32]
) -> Layout:
    size = len(role)
    sessions = int(session[-1]) + 1 if size else 0
    is_tool = role == Role.TOOL
    spoken = np.flatnonzero(~is_tool)
    earlier, later = spoken[:-1], spoken[1:]
    adjacent = thread[earlier] == thread[later]
    previous, following = np.full((2, size + 1), NOBODY, np.int32)
    previous[later[adjacent]] = earlier[adjacent]
    following[earlier[adjacent]] = later[adjacent]
    opens_turn = (role == Role.USER) | (np.diff(thread, prepend=-1) != 0)
    turn, turn_start = opens_turn.cumsum(dtype=np.int32) - 1, np.flatnonzero(opens_turn).astype(np.int32)
    turn_answer = np.full(len(turn_start), NOBODY, np.int32)
    turn_answer[turn[spoken]] = spoken  # Of several assignments to one place, the last holds.
    return Layout(
        previous,
        following,
        turn,
        turn_start,
        np.diff(turn_start, append=np.int32(size)),
        turn_answer,
        np.bincount(session, length * ~is_tool, sessions),
        np.bincount(session * len(Role) + role, minlength=sessions * len(Role)).reshape(sessions, len(Role)),
        np.bincount(session, length * (role == Role.ASSISTANT), sessions),
    )


def join_layouts(base: Layout, tail: Layout, tail_sessions: NDArray[Any]) -> Layout:
    """`tail_sessions` gives the number that each of the tail's sessions has in the whole."""
    size = len(base.turn)
    if not size:
        return tail

    def moved(positions: NDArray[Any]) -> NDArray[Any]:
        return np.where(positions == NOBODY, positions, positions + size)

    def summed(old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
        totals = np.concatenate([old, np.zeros_like(new[tail_sessions >= len(old)])])
        totals[tail_sessions] += new
        return totals

    return Layout(
        np.append(base.previous[:-1], moved(tail.previous)),
        np.append(base.following[:-1], moved(tail.following)),
        np.append(base.turn, tail.turn + len(base.turn_start)),
        np.append(base.turn_start, moved(tail.turn_start)),
        np.append(base.turn_size, tail.turn_size),
        np.append(base.turn_answer, moved(tail.turn_answer)),
        summed(base.session_length, tail.session_length),
        summed(base.session_roles, tail.session_roles),
        summed(base.session_reply_length, tail.session_reply_length),
    )


def spans(starts: NDArray[Any], sizes: NDArray[Any]) -> NDArray[np.intp]:
    """The whole numbers of some ranges, one range after another."""
    return np.arange(sizes.sum()) + (starts - (sizes.cumsum() - sizes)).repeat(sizes)


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """In order, as `np.unique` gives them. That loads `numpy.ma`, which takes longer than a search."""
    ordered = np.sort(values)
    return np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])


def is_among(values: NDArray[Any], wanted: NDArray[Any]) -> NDArray[np.bool_]:
    """As `np.isin`, which loads `numpy.ma` too."""
    ordered = np.sort(wanted)
    if not len(ordered):
        return np.zeros(len(values), bool)
    return np.equal(ordered[ordered.searchsorted(values).clip(max=len(ordered) - 1)], values)


def median(values: NDArray[Any]) -> float:
    """As `np.median`, which loads `numpy.ma` too."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2
