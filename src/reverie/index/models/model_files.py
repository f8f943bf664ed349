"""An embedding model's files: downloading them once, and checking them."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from huggingface_hub.constants import HF_ASSETS_CACHE, HF_HUB_CACHE

from reverie.errors import ReverieError
from reverie.hashing import key_of

# Stored vectors must match the model, so a change on the hub must not reach the default ones.
_REVISIONS = {
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1": "1427fd652930e4ba29e8149678df786c240d8825",
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Name the file that a library could not read."""
    try:
        yield
    except Exception as error:  # onnxruntime and tokenizers share no narrower class.
        reason = str(error).strip().partition("\n")[0][:200]
        raise ReverieError(
            "model_unavailable",
            f"The embedding model's file {os.path.realpath(path)} is missing or damaged. Replace it or, if Reverie "
            f"downloaded it, delete it ({reason}).",
        ) from error


def check_download(model: Path) -> None:
    """Damaged weights still load. The hub's cache names a large file after its SHA-256."""
    if re.fullmatch("[0-9a-f]{64}", expected := model.resolve().name):
        with model.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != expected:
                raise ValueError("it is not what was downloaded")


def model_file(model: str, name: str) -> str:
    if Path(model).is_absolute():
        return str(Path(model, name))
    revision = _REVISIONS.get(model, "main")
    # Importing the hub's client takes a quarter of a short command's time, so its answer is kept for the next process.
    answer = Path(HF_ASSETS_CACHE, "reverie", "paths", f"{key_of(f'{HF_HUB_CACHE} {model} {revision} {name}'):x}")
    with suppress(OSError):
        if os.path.isfile(known := answer.read_text(encoding="utf-8")):
            return known
    from huggingface_hub import hf_hub_download

    path = hf_hub_download(model, name, revision=revision, token=False)
    with suppress(OSError):  # A read-only cache only makes the next start slow.
        answer.parent.mkdir(parents=True, exist_ok=True)
        answer.write_text(path, encoding="utf-8")
    return path


def onnx_file(model: str, name: str) -> str:
    """The model in ONNX form. Published BERT weights are converted once, and kept beside the hub's cache."""
    path = model_file(model, name)
    if not name.endswith(".safetensors"):
        return path
    folder = derived_path("onnx", Path(path))
    if not folder.exists():
        from reverie.index.models.bert_export import export_bert

        folder.parent.mkdir(parents=True, exist_ok=True)
        with reading(path), tempfile.TemporaryDirectory(dir=folder.parent) as drafts:
            check_download(Path(path))
            (draft := Path(drafts, "model")).mkdir()
            export_bert(path, model_file(model, "config.json"), draft / "model.onnx")
            with suppress(OSError):  # Another process may have finished first.
                draft.rename(folder)
    return str(folder / "model.onnx")


def derived_path(kind: str, source: Path) -> Path:
    """Where to keep something that is made from a model's file, for as long as that stays the same."""
    status = source.stat()
    key = key_of(f"{source} {status.st_size} {status.st_mtime_ns}") % (1 << 64)
    return Path(HF_ASSETS_CACHE, "reverie", kind, f"{key:016x}")
