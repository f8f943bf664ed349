"""Cutting the sessions that are due for some work into transactions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from sqlalchemy import Row, func, select

from reverie.store.schema.record import ITS_CHUNKS, chunks

# For each row of `sessions`, the bytes of its lines before compression.
LINE_BYTES = select(func.coalesce(func.sum(chunks.c.size), 0)).where(ITS_CHUNKS).scalar_subquery()


def batches(
    due: Iterable[Row[*tuple[Any, ...]]], size_of: Callable[[Row[Any]], int], most_size: int, most_sessions: int
) -> Iterator[list[Row[Any]]]:
    """Each batch is of one project. The projects come in the order of their first sessions."""
    by_project = defaultdict(list)
    for session in due:
        by_project[session.project_id].append(session)
    for its_sessions in by_project.values():
        batch, size = [], 0
        for session in its_sessions:
            batch.append(session)
            size += size_of(session)
            if size >= most_size or len(batch) == most_sessions:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch
