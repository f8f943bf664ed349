"""The signals that the ranker weighs. Each is a named array with a value for every candidate."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reverie.index.corpus import Corpus
from reverie.index.documents import Role, Trait
from reverie.index.layout import NOBODY, spans
from reverie.moments import DAY_MICROS, to_micros
from reverie.recall.meaning import MeaningMatch
from reverie.recall.query import Asks, Query
from reverie.recall.retrievers import Positions, Scores, WordMatch
from reverie.text.dates import Days
from reverie.zones import day_end, day_start

Signals = dict[str, NDArray[Any]]


def conversation_signals(corpus: Corpus, query: Query, words: WordMatch, pool: Positions) -> Signals:
    """What the index alone says of each candidate, and of the messages, the turn and the session around it."""
    layout = corpus.layout
    before, after = layout.previous[pool], layout.following[pool]
    before_2, after_2 = layout.previous[before], layout.following[after]
    top = max(float(words.score[pool].max()), 1e-6)
    held = words.held[pool]
    held_near = held | words.held[before] | words.held[after]
    coverage = words.coverage(held)
    turn, session = layout.turn[pool], corpus.session[pool]
    members, starts, own_turn = _turn_members(corpus, turn)
    role, roles = corpus.role[pool], layout.session_roles[session]
    user, length = role == Role.USER, corpus.length[pool]
    prompts, by_agent = roles[:, Role.USER] + 1, roles[:, Role.ASSISTANT] + roles[:, Role.TOOL] + 1
    days_after = days_after_span(corpus.at[pool], query.days)
    first, last = corpus.time_span
    everywhere = np.ones(len(pool), np.float32)
    return {
        "words": words.score[pool] / top,
        "words_previous": words.score[before] / top,
        "words_next": words.score[after] / top,
        "words_prompt": words.score[layout.turn_start[turn]] / top * ~user,
        "words_answer": words.score[layout.turn_answer[turn]] / top * user,
        "words_turn": np.maximum.reduceat(words.score[members], starts)[own_turn] / top,
        "words_session": words.session_score[session] / max(words.session_score.max(), 1e-6),
        "coverage": coverage,
        "coverage_near": words.coverage(held_near),
        "coverage_around": words.coverage(held_near | words.held[before_2] | words.held[after_2]),
        "coverage_turn": words.coverage(np.bitwise_or.reduceat(words.held[members], starts))[own_turn],
        "speaker_named": np.isin(corpus.speaker[pool], query.speakers),
        "has_speaker": corpus.speaker[pool] != 0,
        "date_named": days_after == 0,
        "date_shortly_after": (days_after > 0) & (days_after <= 7),
        "tells_time_asked": ((corpus.traits[pool] & Trait.TELLS_TIME) > 0) & (Asks.TIME in query.asks),
        "recency": (corpus.at[pool] - first) / max(last - first, 1),
        "length": np.log1p(length) / 5,
        "short": np.exp(-length / 12),
        "long": np.log1p(length / 300),
        "long_prompt": np.log1p(length / 100) * user,  # A long prompt is mostly pasted.
        "length_for_reason": np.log1p(length) / 5 * (Asks.REASON in query.asks),
        "opens_session": (before == NOBODY) & user,
        "session_size": np.log(roles.sum(axis=1)) / 5,
        "turn_size": np.log(layout.turn_size[turn]) / 3,
        "asks": (corpus.traits[pool] & Trait.ASKS) > 0,
        "follows_question": ((corpus.traits[before] & Trait.ASKS) > 0) & (before != NOBODY),
        "from_user": user,
        "from_user_asked": user & (Asks.USERS_WORDS in query.asks),
        "ends_turn": ~user & (layout.turn_answer[turn] == pool),
        "tool_follows": (role == Role.ASSISTANT) & (after != pool + 1) & (layout.turn_answer[turn] != pool),
        "agent_activity": np.log(by_agent / prompts).clip(0, 1),
        "reply_length": np.log1p(layout.session_reply_length[session] / prompts) / 5,
        **{f"asks_{kind.name.lower()}": everywhere * (kind in query.asks) for kind in Asks},
        "tool": role == Role.TOOL,
        "exact": (coverage > 0.999) & query.is_lookup,
    }


def meaning_signals(corpus: Corpus, meanings: Sequence[MeaningMatch], pool: Positions, words: Scores) -> Signals:
    layout = corpus.layout
    groups = np.stack([pool, layout.previous[pool], layout.following[pool]])
    positions, places = np.unique(groups, return_inverse=True)
    cosines = np.fmax.reduce([meaning.cosines(positions) for meaning in meanings])
    own, before, after = cosines[places.reshape(groups.shape)]
    known = cosines[~np.isnan(cosines)]
    typical, top = (float(known.mean()), float(known.max())) if len(known) else (0.0, 0.0)
    # A document with no vector yet is as close in meaning as its words suggest.
    own = np.where(np.isnan(own), typical + (max(top, 0.5) - typical) * words * 0.8, own)
    return {
        "meaning": own,
        "meaning_lead": own - own.max(),
        "meaning_previous": np.nan_to_num(before - typical),
        "meaning_next": np.nan_to_num(after - typical),
        "meaning_turn": _best_in_group(layout.turn[pool], own) - typical,
        "meaning_session": _best_in_group(corpus.session[pool], own) - typical,
    }


def peer_signals(corpus: Corpus, query: Query, positions: Positions, scores: NDArray[np.float64]) -> Signals:
    """How each candidate on the short list stands to the others. `scores` are the first stage's."""
    belief = _belief(scores)
    session, turn, at = corpus.session[positions], corpus.layout.turn[positions], corpus.at[positions]
    same_session = session[:, np.newaxis] == session
    earlier = same_session & (positions < positions[:, np.newaxis])
    later = same_session & (positions > positions[:, np.newaxis])
    turns_apart = np.abs(turn[:, np.newaxis] - turn)
    lateness = (at[:, np.newaxis] > at) @ _belief(scores / 2)
    return {
        "belief_in_session": same_session @ belief,
        "belief_after": later @ belief,
        "belief_just_before": (earlier * np.exp(-turns_apart / 2)) @ belief,
        # A report of a fault matches a question about it best, and the cure comes some turns on.
        "raised_before": (earlier * np.exp(-turns_apart / 5)) @ (belief * (corpus.role[positions] == Role.USER)),
        "rank_in_session": np.log1p((same_session & (scores[:, np.newaxis] < scores)).sum(axis=1)) / 3,
        "session_crowding": np.log1p(same_session.sum(axis=1)) / 3,
        "lateness": lateness,
        "lateness_asked": (lateness - 0.5) * (Asks.PRESENT in query.asks),
    }


def likeness_signals(meaning: MeaningMatch, positions: Positions, scores: NDArray[np.float64]) -> Signals:
    own = _units(np.add.reduceat(*meaning.passages(positions)))
    likeness = own @ own.T
    np.fill_diagonal(likeness, 0)
    belief, embedded = _belief(scores), own.any(axis=1)

    def centred(values: NDArray[Any]) -> NDArray[Any]:
        return np.where(embedded, values - values[embedded].mean(), 0) if embedded.any() else values * 0

    return {
        "like_the_best": centred(likeness @ belief / (1.001 - belief)),
        "like_them_all": centred(likeness.mean(axis=1)),
    }


def _belief(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()


def _turn_members(corpus: Corpus, turns: Positions) -> tuple[Positions, Positions, Positions]:
    """The positions in some turns, where each distinct turn starts among them, and which of those each one is."""
    distinct, own = np.unique(turns, return_inverse=True)
    sizes = corpus.layout.turn_size[distinct]
    return spans(corpus.layout.turn_start[distinct], sizes), sizes.cumsum() - sizes, own


def _best_in_group(groups: NDArray[Any], values: Scores) -> Scores:
    distinct, members = np.unique(groups, return_inverse=True)
    best = np.zeros(len(distinct), np.float32)
    np.maximum.at(best, members, values)
    return best[members]


def _units(vectors: NDArray[Any]) -> NDArray[Any]:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def days_after_span(times: NDArray[np.int64], days: Days | None) -> NDArray[np.int64]:
    """0 within the span, the days past its end after it, and negative before it or if there is none."""
    if days is None:
        return np.full(len(times), -1)
    start, after = to_micros(day_start(days.first)), to_micros(day_end(days.last)) + 1
    return np.where(times < start, -1, ((times - after) // DAY_MICROS + 1).clip(min=0))
