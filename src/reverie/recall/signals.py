"""The signals that the ranker weighs. Each is a named array with a value for every candidate."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from reverie.index.corpus import Corpus
from reverie.index.documents import Role, Trait
from reverie.moments import DAY_MICROS, to_micros
from reverie.recall.query import Asks, Query
from reverie.recall.retrievers import MeaningMatch, Positions, Scores, WordMatch
from reverie.text.dates import Days
from reverie.zones import day_end, day_start

Signals = dict[str, NDArray[Any]]


def conversation_signals(corpus: Corpus, query: Query, words: WordMatch, pool: Positions) -> Signals:
    """What the index alone says of each candidate and of the messages around it."""
    layout = corpus.layout
    before, after = layout.previous[pool], layout.following[pool]
    around = {
        "previous": before,
        "next": after,
        "previous_2": layout.previous[before],
        "next_2": layout.following[after],
    }
    top = max(float(words.score[pool].max()), 1e-6)
    own = words.score[pool] / top
    nearby = {name: words.score[positions] / top for name, positions in around.items()}
    held = words.held[pool]
    held_near = held | words.held[before] | words.held[after]
    coverage = words.coverage(held)
    coverage_around = words.coverage(held_near | words.held[around["previous_2"]] | words.held[around["next_2"]])
    session = corpus.session[pool]
    agentic = layout.session_is_work[session]
    spoken = layout.role[pool] != Role.TOOL
    user, assistant = layout.role[pool] == Role.USER, layout.role[pool] == Role.ASSISTANT
    essays = layout.session_has_essays[session]
    talk = corpus.speaker[pool] != 0
    words_session = words.session_score[session] / max(words.session_score.max(), 1e-6)
    about_user = essays & (Asks.ASSISTANTS_WORDS not in query.asks)
    length = np.log1p(corpus.length[pool]) / 5
    asks = (layout.traits[pool] & Trait.ASKS) > 0
    previous_asks = (layout.traits[before] & Trait.ASKS) > 0
    tells_time = ((layout.traits[pool] & Trait.TELLS_TIME) > 0) & (Asks.TIME in query.asks)
    days_after = days_after_span(corpus.at[pool], query.days)
    return {
        "words": own,
        "words_root": np.sqrt(own),
        "coverage": coverage,
        **{f"words_{name}": scores for name, scores in nearby.items()},
        "words_prompt": words.score[layout.prompt[pool]] / top * agentic,
        "words_asked": nearby["previous"] * previous_asks,
        "coverage_near": words.coverage(held_near),
        "coverage_around": coverage_around,
        "coverage_around_in_talk": coverage_around * talk,
        "coverage_around_in_essays": coverage_around * essays,
        "words_in_work": own * agentic,
        "words_in_essays": own * essays,
        "words_session": words_session,
        "words_session_in_work": words_session * agentic,
        "speaker_named": np.isin(corpus.speaker[pool], query.speakers),
        "date_named": days_after == 0,
        "date_shortly_after": (days_after > 0) & (days_after <= 7),
        "tells_time_asked": tells_time,
        "tells_time_asked_in_talk": tells_time & talk,
        "length": length,
        "length_squared": length**2,
        "length_in_essays": length * about_user,
        "length_in_work": length * agentic,
        "asks": asks,
        "opens_session": spoken & (before == corpus.size),
        "user_in_essays": user & about_user,
        "user_for_overview": user & about_user & (Asks.OVERVIEW in query.asks),
        "user_for_summary": user & essays & (Asks.SUMMARY in query.asks),
        "user_in_work": user & agentic,
        "user_for_wishes": user & agentic & (Asks.USERS_WISHES in query.asks),
        "tool_follows": assistant & layout.tool_follows[pool],
        "ends_turn": assistant & agentic & (layout.role[after] != Role.ASSISTANT),
        "tool": ~spoken,
        "exact": (coverage > 0.999) & query.is_lookup,
    }


def meaning_signals(corpus: Corpus, meaning: MeaningMatch, pool: Positions, words: Scores) -> Signals:
    layout = corpus.layout
    groups = np.stack([pool, layout.previous[pool], layout.following[pool]])
    positions, places = np.unique(groups, return_inverse=True)
    cosines = meaning.cosines(positions)
    own, before, after = cosines[places.reshape(groups.shape)]
    known = cosines[~np.isnan(cosines)]
    typical, top = (float(known.mean()), float(known.max())) if len(known) else (0.0, 0.0)
    # A document with no vector yet is as close in meaning as its words suggest.
    own = np.where(np.isnan(own), typical + (max(top, 0.5) - typical) * words * 0.8, own)
    before, after = np.nan_to_num(before - typical), np.nan_to_num(after - typical)
    sessions, members = np.unique(corpus.session[pool], return_inverse=True)
    session_best = np.zeros(len(sessions), np.float32)
    np.maximum.at(session_best, members, own)
    return {
        "meaning_estimate": own,
        "meaning_previous": before,
        "meaning_next": after,
        "meaning_of_reply": after * (layout.role[pool] == Role.USER) * layout.session_has_essays[corpus.session[pool]],
        "meaning_session": session_best[members],
    }


def peer_signals(
    corpus: Corpus,
    query: Query,
    meaning: MeaningMatch,
    positions: Positions,
    signals: Signals,
    scores: NDArray[np.float64],
) -> Signals:
    """How each candidate on the short list stands to the others. `scores` are the first stage's."""
    asked = meaning.unit
    passages, starts = meaning.passages(positions)
    own = _units(np.add.reduceat(passages, starts))
    before, before_starts = meaning.passages(corpus.layout.previous[positions])
    last_before = before[np.append(before_starts[1:], len(before)) - 1]
    paired = _units(passages + last_before.repeat(np.diff(starts, append=len(passages)), axis=0))
    # What the query asks beyond the topic that the whole list shares.
    topic = _units(own.mean(axis=0))
    beyond = _units(asked - topic * (asked @ topic))
    likeness = own @ own.T
    np.fill_diagonal(likeness, 0)
    belief = np.exp(scores - scores.max())
    belief /= belief.sum()
    same_session = corpus.session[positions, np.newaxis] == corpus.session[positions]
    earlier = same_session & (positions < positions[:, np.newaxis])
    mentions_before = np.log1p(earlier.sum(axis=1))
    cosine, words, embedded = signals["meaning"], signals["words"], own.any(axis=1)
    best_before = (earlier * (cosine + words * 0.3)).max(axis=1)
    wordiness = np.log(max(len(query.text.split()), 4) / 10).clip(max=1.5)

    def or_typical(values: NDArray[Any]) -> NDArray[Any]:
        return np.where(embedded, values, values[embedded].mean() if embedded.any() else 0)

    return {
        "meaning_with_previous": np.where(embedded, np.maximum.reduceat(paired @ asked, starts), cosine * 0.8),
        "meaning_beyond_topic": or_typical(np.maximum.reduceat(passages @ beyond, starts)),
        "like_the_best": or_typical(likeness @ belief / (1.001 - belief)),
        "like_them_all": or_typical(likeness.mean(axis=1)),
        "best_before": best_before,
        "best_before_in_work": best_before * corpus.layout.session_is_work[corpus.session[positions]],
        "session_crowding": np.log1p(same_session.sum(axis=1)),
        "mentions_before_for_overview": mentions_before * (Asks.OVERVIEW in query.asks),
        "meaning_by_length": cosine * signals["length"],
        "meaning_and_words": cosine * words,
        "meaning_for_long_query": cosine * wordiness,
        "words_for_long_query": words * wordiness,
    }


def _units(vectors: NDArray[Any]) -> NDArray[Any]:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def days_after_span(times: NDArray[np.int64], days: Days | None) -> NDArray[np.int64]:
    """0 within the span, the days past its end after it, and negative before it or if there is none."""
    if days is None:
        return np.full(len(times), -1)
    start, after = to_micros(day_start(days.first)), to_micros(day_end(days.last)) + 1
    return np.where(times < start, -1, ((times - after) // DAY_MICROS + 1).clip(min=0))
