"""An embedding model other than the default one."""

import json
import shutil
from pathlib import Path

from reverie.config.sections import EmbeddingSettings
from reverie.index.models.embedder import ENGLISH_MODEL
from reverie.index.models.model_files import model_file

_TOKENS = 2100


def write_other_model(folder):
    """The default weights with a short vocabulary, because a new model first embeds each of its tokens."""
    weights = EmbeddingSettings().file
    (folder / weights).parent.mkdir()
    shutil.copy(model_file(ENGLISH_MODEL, weights), folder / weights)
    tokenizer = json.loads(Path(model_file(ENGLISH_MODEL, "tokenizer.json")).read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    tokenizer["model"]["vocab"] = {token: number for token, number in vocabulary.items() if number < _TOKENS}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer), encoding="utf-8")
    return folder
