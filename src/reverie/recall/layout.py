"""The shape of the conversations in a corpus: who answers whom, and where turns end."""

from datetime import date

import numpy as np

from reverie.index.corpus import Corpus
from reverie.index.documents import Role
from reverie.moments import from_micros

_ESSAY_TERMS, _SIGNED_ESSAY_TERMS = 25, 150


class Layout:
    """Arrays by position. Position `corpus.size` stands for "no such message", and is its own neighbour."""

    def __init__(self, corpus: Corpus) -> None:
        nobody = corpus.size
        is_tool, from_user = corpus.role == Role.TOOL, corpus.role == Role.USER
        spoken = np.flatnonzero(~is_tool)
        earlier, later = spoken[:-1], spoken[1:]
        adjacent = corpus.thread[earlier] == corpus.thread[later]
        self.previous = np.full(nobody + 1, nobody)
        self.following = np.full(nobody + 1, nobody)
        self.previous[later[adjacent]] = earlier[adjacent]
        self.following[earlier[adjacent]] = later[adjacent]
        self.role = np.append(corpus.role, np.uint8(Role.TOOL))
        self.traits = np.append(corpus.traits, np.uint8(0))
        self.tool_follows = np.append(is_tool[1:] & (corpus.thread[1:] == corpus.thread[:-1]), False)

        # The user's message that an assistant's message answers.
        last_prompt = np.maximum.accumulate(np.where(from_user, np.arange(nobody), 0))
        answers = (corpus.role == Role.ASSISTANT) & from_user[last_prompt]
        self.prompt = np.where(answers & (corpus.thread[last_prompt] == corpus.thread), last_prompt, nobody)

        self.session_length = np.bincount(corpus.session, corpus.length * ~is_tool)
        # In work an agent acts, and speaks several times a turn. The answers are mostly in what it said.
        replies = corpus.role == Role.ASSISTANT
        replied, prompted, called = (np.bincount(corpus.session, kind) for kind in (replies, from_user, is_tool))
        self.session_is_work = (called > 0) | (replied > 1.5 * prompted + 1)
        # Where an assistant answers with essays, the facts are mostly in what the user said. A reply under a name may
        # be another person's, and has to be longer to count.
        surplus = corpus.length - np.where(corpus.speaker == 0, _ESSAY_TERMS, _SIGNED_ESSAY_TERMS)
        self.session_has_essays = (np.bincount(corpus.session, surplus * replies) > 0) & ~self.session_is_work
        self.mean_length = max(float(corpus.length[spoken].mean()) if len(spoken) else 0.0, 1.0)
        self.speakers = set(np.unique(corpus.speaker[corpus.speaker != 0]).tolist())
        self.latest: date = from_micros(int(corpus.at.max())).date()


def layout_of(corpus: Corpus) -> Layout:
    if Layout not in corpus.derived:
        corpus.derived[Layout] = Layout(corpus)
    layout: Layout = corpus.derived[Layout]
    return layout
