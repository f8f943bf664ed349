"""Stored vectors: a byte per dimension for exact cosines, and a bit per dimension for the first scan."""

import secrets
from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, delete, insert, select

from reverie.errors import ReverieError
from reverie.hashing import key_of
from reverie.store import among
from reverie.store.schema.index import code_blocks, vectors
from reverie.store.schema.record import projects

MOST_PASSAGES = 6
BLOCK_SIZE = 2048


def quantised(vector: NDArray[np.float32]) -> NDArray[np.int8]:
    return np.rint(vector * (127 / np.abs(vector).max(axis=-1, keepdims=True).clip(min=1e-9))).astype(np.int8)


def code_of(vector: NDArray[np.int8]) -> NDArray[np.uint8]:
    """The signs of a vector, or of each row, padded to whole 64-bit words."""
    signs = np.zeros((*vector.shape[:-1], -(-vector.shape[-1] // 64) * 64), bool)
    signs[..., : vector.shape[-1]] = vector > 0
    return np.packbits(signs, axis=-1)


def check_length(connection: Connection, model: str, length: int) -> None:
    """An endpoint or a folder can be given another model under the same name, and their vectors must not mix."""
    its_projects = select(projects.c.id).filter_by(embedding_model=model)
    stored = connection.scalar(select(vectors.c.vector).where(vectors.c.project_id.in_(its_projects)).limit(1))
    if stored is not None and len(stored) != length:
        raise ReverieError(
            "model_unavailable",
            f"{model} gives vectors of {length} dimensions, but the stored ones have {len(stored)}. "
            "If it is a new model, give it another name under `[embedding]` and run `reverie index`.",
        )


def add(connection: Connection, project_id: int, model: str, embedded: Mapping[int, NDArray[np.int8]]) -> None:
    """Store each document's vectors, a row per passage."""
    tag = key_of(model)
    connection.execute(
        insert(vectors),
        [
            {"project_id": project_id, "document": document, "passage": number, "model": tag, "vector": row.tobytes()}
            for document, passages in embedded.items()
            for number, row in enumerate(passages)
        ],
    )
    documents = np.repeat(np.array(list(embedded), "<i8"), [len(passages) for passages in embedded.values()]).tobytes()
    codes = code_of(np.concatenate(list(embedded.values()))).tobytes()
    unfilled = connection.execute(
        delete(code_blocks)
        .where(code_blocks.c.project_id == project_id, code_blocks.c.size < BLOCK_SIZE)
        .returning(code_blocks.c.documents, code_blocks.c.codes)
    )
    for block in unfilled.all():
        documents, codes = block.documents + documents, block.codes + codes
    _write_block(connection, project_id, documents, codes)


def remove(connection: Connection, project_id: int, documents: Collection[int]) -> None:
    connection.execute(delete(vectors).where(vectors.c.project_id == project_id, among(vectors.c.document, documents)))
    unwanted = np.fromiter(documents, np.int64)
    in_project = code_blocks.c.project_id == project_id
    blocks = connection.execute(select(code_blocks.c.id, code_blocks.c.documents).where(in_project))
    for block_id, packed in blocks.all():
        held = np.frombuffer(packed, "<i8")
        kept = ~np.isin(held, unwanted)
        if kept.all():
            continue
        removal = delete(code_blocks).where(in_project, code_blocks.c.id == block_id).returning(code_blocks.c.codes)
        codes = np.frombuffer(connection.execute(removal).scalar_one(), np.uint8).reshape(len(held), -1)
        if kept.any():
            _write_block(connection, project_id, held[kept].tobytes(), codes[kept].tobytes())


def _write_block(connection: Connection, project_id: int, documents: bytes, codes: bytes) -> None:
    block = {"id": secrets.randbits(62), "size": len(documents) // 8, "documents": documents, "codes": codes}
    connection.execute(insert(code_blocks), {"project_id": project_id, **block})
