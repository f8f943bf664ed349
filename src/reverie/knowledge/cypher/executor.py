"""From a query's text to its answer."""

from collections.abc import Mapping
from typing import Any

import msgspec
from sqlalchemy import Connection

from reverie.errors import ReverieError
from reverie.knowledge.cypher import Answer
from reverie.knowledge.cypher.answers import decode
from reverie.knowledge.cypher.expressions import Compilation, Scope
from reverie.knowledge.cypher.matcher import exists, match
from reverie.knowledge.cypher.projection import Projection, project
from reverie.knowledge.cypher.rows import Rows
from reverie.knowledge.cypher.syntax import DEEPEST_NESTING, Fault, parse
from reverie.store.portable import LONGEST_ANSWER
from reverie.store.time_limits import time_limit, too_large

MOST_CLAUSES = 8
MOST_NODES = 24
MOST_PARAMETER_VALUES = 20_000
MOST_PARAMETER_BYTES = 1_000_000


def run_query(
    connection: Connection,
    project_ids: list[int],
    query: str,
    params: Mapping[str, Any],
    max_rows: int,
    timeout_ms: int,
) -> Answer:
    compilation = Compilation(_checked(params), project_ids, exists)
    try:
        statement, columns = _compile(compilation, query, max_rows)
    except Fault as fault:
        raise fault.explained(query) from None
    rows, size = [], 0
    with time_limit(connection, timeout_ms), connection.execute(statement.execution_options(yield_per=500)) as found:
        for stored in found:
            size += sum(len(cell) if isinstance(cell, str) else 1 for cell in stored)
            if size > LONGEST_ANSWER:
                break
            rows.append(stored)
    kept = _fitting(decode(connection, list(columns.values()), rows[:max_rows]))
    truncated = len(kept) < len(rows) or size > LONGEST_ANSWER
    if truncated and not kept:
        raise too_large()
    return Answer(list(columns), kept, truncated, list(dict.fromkeys(compilation.notices)))


def _compile(compilation: Compilation, query: str, max_rows: int) -> Projection:
    tree = parse(query)
    *clauses, projection = tree.children
    if len(clauses) > MOST_CLAUSES:
        raise Fault(clauses[MOST_CLAUSES], f"A query may have {MOST_CLAUSES} MATCH clauses.")
    nodes = sorted(tree.find_data("node"), key=lambda node: node.meta.start_pos)
    if len(nodes) > MOST_NODES:
        raise Fault(nodes[MOST_NODES], f"A query's patterns may have {MOST_NODES} nodes.")
    rows, scope = Rows(), Scope(compilation, {})
    for clause in clauses:
        match(rows, scope, clause)
    return project(rows, scope, projection, query, max_rows)


def _checked(params: Mapping[str, Any]) -> Mapping[str, Any]:
    """Parameters as JSON values, of limited number and depth."""
    try:
        plain: dict[str, Any] = msgspec.to_builtins(params, str_keys=True)
    except TypeError as error:
        raise ReverieError("invalid_argument", f"`params` must hold JSON values: {error}.") from None
    level, seen = list(plain.values()), 0
    for _ in range(DEEPEST_NESTING):
        seen += len(level)
        containers = (value.values() if isinstance(value, dict) else value for value in level)
        level = [member for container in containers if not _is_scalar(container) for member in container]
    if level or seen > MOST_PARAMETER_VALUES or len(msgspec.json.encode(plain)) > MOST_PARAMETER_BYTES:
        limits = f"{MOST_PARAMETER_VALUES:,} values in {MOST_PARAMETER_BYTES:,} bytes, nested {DEEPEST_NESTING} deep"
        raise ReverieError("invalid_argument", f"`params` may hold {limits}.")
    return plain


def _is_scalar(value: object) -> bool:
    return value is None or isinstance(value, str | int | float)


def _fitting(rows: list[list[Any]]) -> list[list[Any]]:
    """As many rows as an answer has room for, now that they hold whole nodes."""
    size = 0
    for number, row in enumerate(rows):
        size += len(msgspec.json.encode(row))
        if size > LONGEST_ANSWER:
            return rows[:number]
    return rows
