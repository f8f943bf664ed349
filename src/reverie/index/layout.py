"""The shape of the conversations in a corpus: who answers whom, and where turns end."""

from datetime import date

import numpy as np
from numpy.typing import NDArray

from reverie.index.documents import Role
from reverie.moments import from_micros

_ESSAY_TERMS, _SIGNED_ESSAY_TERMS = 25, 150


class Layout:
    """Arrays by position. The position after the last stands for "no such message", and is its own neighbour."""

    def __init__(
        self,
        role: NDArray[np.uint8],
        session: NDArray[np.int64],
        thread: NDArray[np.int64],
        traits: NDArray[np.uint8],
        length: NDArray[np.float32],
        speaker: NDArray[np.int64],
        at: NDArray[np.int64],
    ) -> None:
        nobody = len(role)
        is_tool, from_user = role == Role.TOOL, role == Role.USER
        spoken = np.flatnonzero(~is_tool)
        earlier, later = spoken[:-1], spoken[1:]
        adjacent = thread[earlier] == thread[later]
        self.previous = np.full(nobody + 1, nobody)
        self.following = np.full(nobody + 1, nobody)
        self.previous[later[adjacent]] = earlier[adjacent]
        self.following[earlier[adjacent]] = later[adjacent]
        self.role = np.append(role, np.uint8(Role.TOOL))
        self.traits = np.append(traits, np.uint8(0))
        self.tool_follows = np.append(is_tool[1:] & (thread[1:] == thread[:-1]), False)

        # The user's message that an assistant's message answers.
        last_prompt = np.maximum.accumulate(np.where(from_user, np.arange(nobody), 0))
        answers = (role == Role.ASSISTANT) & from_user[last_prompt]
        self.prompt = np.where(answers & (thread[last_prompt] == thread), last_prompt, nobody)

        self.session_length = np.bincount(session, length * ~is_tool)
        # In work an agent acts, and speaks several times a turn. The answers are mostly in what it said.
        replies = role == Role.ASSISTANT
        replied, prompted, called = (np.bincount(session, kind) for kind in (replies, from_user, is_tool))
        self.session_is_work = (called > 0) | (replied > 1.5 * prompted + 1)
        # Where an assistant answers with essays, the facts are mostly in what the user said. A reply under a name may
        # be another person's, and has to be longer to count.
        surplus = length - np.where(speaker == 0, _ESSAY_TERMS, _SIGNED_ESSAY_TERMS)
        self.session_has_essays = (np.bincount(session, surplus * replies) > 0) & ~self.session_is_work
        self.mean_length = max(float(length[spoken].mean()) if len(spoken) else 0.0, 1.0)
        self.speakers = set(np.unique(speaker[speaker != 0]).tolist())
        self.latest: date = from_micros(int(at.max())).date()
