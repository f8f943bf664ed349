"""Answering a question over some projects."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from reverie.config.sections import EmbeddingSettings
from reverie.errors import ReverieError
from reverie.hashing import key_of
from reverie.index.documents import Role, document_of_node, texts_of
from reverie.index.models.embedder import (
    NO_RUNTIME,
    Embedder,
    lacks_runtime,
    load_embedder,
    model_name,
    resolved,
)
from reverie.index.vectors import quantised
from reverie.knowledge.model import NODE_NAME
from reverie.moments import from_micros, to_micros
from reverie.projects.catalog import Project
from reverie.recall.excerpts import excerpt
from reverie.recall.hits import Hit, Kind, origins_of
from reverie.recall.meaning import MeaningMatch
from reverie.recall.node_scores import NodeScores
from reverie.recall.query import Query, understand
from reverie.recall.ranker import EFFORTS, Ranked, Ranker, Reader
from reverie.recall.statuses import Standing, standings_of
from reverie.recall.views import Views
from reverie.store import Store, among
from reverie.store.schema.index import vectors
from reverie.store.schema.knowledge import nodes
from reverie.text.dates import relative_days
from reverie.zones import local_day

Mode = Literal["fast", "default", "deep"]

_NAMED_SCORE = 100.0  # It is above any that the ranker gives.
_NOT_WORTH_A_NOTICE = 20  # Documents without a vector, as there are after any write.


class Search:
    """One question, asked of some projects within one transaction."""

    def __init__(
        self,
        store: Store,
        connection: Connection,
        views: Views,
        settings: EmbeddingSettings,
        within: Sequence[Project],
        as_of: datetime | None = None,
    ) -> None:
        self._store = store
        self._connection = connection
        self._names = dict(within)
        self._view = views.view(connection, self._names)
        # Each project may have its own model. `_settings` are those of the one with the most documents.
        self._models = {stored: resolved(settings, stored) for stored in self._view.models()}
        self._settings = next(iter(self._models.values()), resolved(settings))
        self._model = model_name(self._settings)
        self.corpus = self._view.corpus()
        self.node_scores = NodeScores(connection, self._view, as_of)
        self._as_of = as_of
        self.notices: list[str] = []

    def allowed(
        self,
        kinds: Sequence[Kind] | None,
        since: datetime | None,
        until: datetime | None,
        *,
        include_superseded: bool = False,
    ) -> NDArray[np.bool_]:
        allowed = self.said_between(since, until)
        if self.node_scores.has_nodes:
            allowed[self.node_scores.outdated(superseded=not include_superseded)] = False
            allowed[self.node_scores.bare_names()] = False
        if kinds and "node" not in kinds:
            allowed &= self.corpus.role != Role.NODE
        if kinds and "message" not in kinds:
            allowed &= self.corpus.role == Role.NODE
        return allowed

    def said_between(self, since: datetime | None, until: datetime | None) -> NDArray[np.bool_]:
        allowed = np.ones(self.corpus.size, bool)
        if since:
            allowed &= self.corpus.at >= to_micros(since)
        if until:
            allowed &= self.corpus.at <= to_micros(until)
        return allowed

    def ranker(self, text: str, allowed: NDArray[np.bool_], mode: Mode, now: datetime) -> Ranker:
        latest = local_day(from_micros(self.corpus.time_span[1]))
        query = understand(text, self.corpus.speakers, local_day(now), latest)
        effort = EFFORTS[mode]
        meanings = self._meanings(query) if effort.by_meaning and query.terms else []
        mask = None if allowed.all() else allowed
        boost = self.node_scores.boost if self.node_scores.has_nodes else None
        reader = self._reader() if effort.read and meanings and not query.is_lookup else None
        return Ranker(self._store, self._connection, self.corpus, query, meanings, mask, effort, boost, reader)

    def hits(
        self, text: str, allowed: NDArray[np.bool_], *, limit: int, mode: Mode, now: datetime, explain: bool = False
    ) -> list[Hit]:
        if named := self._named_in(text):
            return named[:limit]
        if not allowed.any():
            return []
        ranker = self.ranker(text, allowed, mode, now)
        # A line that holds both words and a tool call is two documents and one hit, so ask for a few more.
        ranked = ranker.ranked(limit + 2, explain=explain)
        ranked = self._below_replacements(ranked, allowed)
        distinct: dict[tuple[object, ...], Hit] = {}
        for hit in self._described(ranked, ranker.query):
            distinct.setdefault((hit.project, hit.session, hit.id, hit.at), hit)
        return list(distinct.values())[:limit]

    def cosines(self, text: str, documents: Mapping[int, str]) -> dict[int, float]:
        """How close a few documents are to a text, embedding those that have no vector yet. None without a model."""
        if not (documents and self._settings.enabled):
            return {}
        try:
            embedder = load_embedder(self._settings)
            asked = self._vector(embedder, self._model, [text])
        except ReverieError as error:
            self.notices.append(f"{error} Similarity was judged by words alone.")
            return {}
        wanted = among(vectors.c.project_id, self._names) & among(vectors.c.document, documents)
        wanted &= (vectors.c.model == key_of(self._model)) & (vectors.c.passage == 0)
        found = {
            document: cosine for document, _, cosine in self._store.backend.cosines(self._connection, wanted, asked)
        }
        for document in documents.keys() - found.keys():
            pair = np.stack([asked, embedder.embed([documents[document]])[0][0]]).astype(np.float32)
            found[document] = float(pair[0] @ pair[1] / np.linalg.norm(pair, axis=1).prod())
        return found

    def _named_in(self, text: str) -> list[Hit]:
        """The nodes whose ids a question holds, whole and whatever their status, with their sources and successors."""
        names = NODE_NAME.findall(text)
        named = select(nodes.c.id, nodes.c.event_id).where(among(nodes.c.project_id, self._names))
        rows = self._connection.execute(named.where(among(nodes.c.name, names))).all() if names else []
        documents = [document for row in rows for document in (document_of_node(row.id), row.event_id) if document]
        if not (opened := self._unranked(documents, _NAMED_SCORE)):
            return []
        opened = self._below_replacements(opened, self.corpus.role == Role.NODE)
        hits = self._described(opened, understand(text, self.corpus.speakers, date.min, date.min))
        for hit, found in zip(hits, opened, strict=True):
            hit.text = found.text if hit.kind == "node" else hit.text
        return hits

    def _unranked(self, documents: Sequence[int], score: float) -> list[Ranked]:
        positions = self.corpus.positions_of(np.array(documents, np.int64)).tolist()
        texts = texts_of(self._connection, self._names, documents)
        return [Ranked(position, score, texts[int(self.corpus.ids[position])], False, {}) for position in positions]

    def _below_replacements(self, ranked: Sequence[Ranked], allowed: NDArray[np.bool_]) -> list[Ranked]:
        """Whatever a question's words, what was replaced comes after its replacement, which is added if need be."""
        ordered = list(ranked)
        documents = [int(self.corpus.ids[found.position]) for found in ranked]
        standings = self._standings_of(documents)
        for document, found in zip(documents, ranked, strict=True):
            if document not in standings or (newer := standings[document].replacement) is None:
                continue
            telling = [document_of_node(newer.id), *filter(None, [newer.event_id])]
            possible = [one for one in self._unranked(telling, found.score) if allowed[one.position]]
            wanted = {one.position for one in possible} - {found.position}
            lifted = [one for one in ordered if one.position in wanted] or [
                one for one in possible if one.position in wanted
            ][:1]
            place = ordered.index(found)
            late = [one._replace(score=found.score) for one in lifted if one not in ordered[:place]]
            ordered[place:] = late + [one for one in ordered[place:] if one.position not in wanted]
        return ordered

    def _standings_of(self, documents: Sequence[int]) -> dict[int, Standing]:
        return standings_of(self._connection, self._names, documents, self._as_of) if self.node_scores.has_nodes else {}

    def _described(self, ranked: Sequence[Ranked], query: Query) -> list[Hit]:
        documents = [int(self.corpus.ids[found.position]) for found in ranked]
        origins = origins_of(self._connection, self._names, documents)
        standings = self._standings_of(documents)
        hits = []
        for document, found in zip(documents, ranked, strict=True):
            origin = origins[document]
            text, matches = excerpt(found.text, query)
            dates = {phrase: str(days) for phrase, days in relative_days(text, local_day(origin["at"]))}
            judged: dict[str, Any] = {"score": found.score, "weak": found.weak, "why": found.reasons}
            judged["status"] = standings[document].status if document in standings else None
            hits.append(Hit(**origin, **judged, text=text, matches=matches, dates=dates))
        return hits

    def _vector(self, embedder: Embedder, model: str, wordings: Sequence[str]) -> NDArray[np.int8]:
        found = np.array([embedder.embed([wording])[0][0] for wording in wordings], np.float32)
        self._view.check_vector_length(self._connection, model, found.shape[1])
        return quantised((found / np.linalg.norm(found, axis=1, keepdims=True)).sum(axis=0))

    def _meanings(self, query: Query) -> list[MeaningMatch]:
        """The question's vector for each model that the corpus has vectors of. A notice says what is left out."""
        if not self._settings.enabled:
            return []
        if lacks_runtime(self._settings):
            self.notices.append(f"{NO_RUNTIME} Messages were matched by words alone.")
            return []
        usable = {model: settings for model, settings in self._models.items() if model == model_name(settings)}
        codes = {model: self._view.codes(self._connection, model) for model in usable}
        waiting = self.corpus.embeddable - sum(held.embedded for held in codes.values())
        if others := sorted(self._models.keys() - usable.keys()):
            self.notices.append(
                f"The stored vectors come from {', '.join(others)}, not from {self._model}, "
                "so their messages were matched by words alone. Run `reverie index`, "
                "and restart whatever was running when the model was changed."
            )
        elif waiting > min(self.corpus.embeddable // 100, _NOT_WORTH_A_NOTICE):
            self.notices.append(
                f"{waiting:,} of {self.corpus.embeddable:,} messages have no vector yet, and were matched by words "
                "alone. Run `reverie index`."
            )
        meanings = []
        for model in (model for model in usable if codes[model].embedded):
            try:
                embedder = load_embedder(usable[model])
                meanings.append(
                    MeaningMatch(model, embedder, codes[model], self._vector(embedder, model, query.wordings))
                )
            except ReverieError as error:
                self.notices.append(f"{error} Messages were matched by words alone.")
        return meanings

    def _reader(self) -> Reader | None:
        """A cross-encoder is downloaded only for those who use a default model, whose languages it shares."""
        from reverie.index.models.cross_encoder import CROSS_ENCODERS, load_cross_encoder

        if self._settings.base_url or self._settings.model not in CROSS_ENCODERS:
            return None
        try:
            return load_cross_encoder(CROSS_ENCODERS[self._settings.model]).scores
        except ReverieError as error:
            self.notices.append(f"{error} The hits are those of the default mode.")
            return None
