"""Other memory tools, each installed from PyPI into an environment of its own and given a scratch home."""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile

import rattler
from huggingface_hub import hf_hub_download
from rattler.package_streaming import download_and_extract

from tests.support.postgres import lasting_cache

REQUIREMENTS = {
    "agentsview": ["agentsview==0.46.1"],
    "mempalace": ["mempalace==3.11.0", "tokenizers<1"],
    "mem0": ["mem0ai[nlp]==2.2.1", "fastembed==0.10.1", "spacy==3.8.*"],
}
SPACY_MODEL = "spacy-model-en_core_web_sm 3.8.*"  # For mem0's hybrid search. PyPI does not have it.
QUIET = {
    "PYTHONWARNINGS": "ignore",
    "DO_NOT_TRACK": "1",
    "ANONYMIZED_TELEMETRY": "False",
    "MEM0_TELEMETRY": "False",
    "AGENTSVIEW_TELEMETRY_ENABLED": "0",
    "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
    "AGENTSVIEW_NO_DAEMON": "1",
}
MODEL_FILES = (
    "onnx/model.onnx",
    "tokenizer.json",
    "config.json",
    "special_tokens_map.json",
    "tokenizer_config.json",
    "vocab.txt",
)


def programs_of(peer):
    folder = lasting_cache() / "peers" / peer
    if not (folder / "complete").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-q", *REQUIREMENTS[peer]], check=True)
        if peer == "mem0":
            asyncio.run(_add_from_conda_forge(SPACY_MODEL, folder))
        subprocess.run([folder / "bin/python", "-m", "compileall", "-q", folder / "lib"], capture_output=True)
        (folder / "complete").touch()
    return folder / "bin"


def environment_in(home):
    return {**os.environ, **QUIET, "HOME": str(home), "PYTHONPATH": ""}


def give_model(home):
    """The same 32-bit model for each peer, where it looks for it."""
    chroma, fastembed = home / ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx", home / "fastembed"
    chroma.mkdir(parents=True)
    for name in MODEL_FILES:
        shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", name), chroma / name.rpartition("/")[2])
    shutil.copytree(chroma, fastembed)
    # fastembed's BM25 reads its stop words from here. spaCy's stand in for those of its own download.
    script = "from spacy.lang.en.stop_words import STOP_WORDS; print(*STOP_WORDS, sep='\\n')"
    words = subprocess.check_output([programs_of("mem0") / "python", "-c", script], env=environment_in(home))
    (fastembed / "english.txt").write_bytes(words)


async def _add_from_conda_forge(package, environment):
    gateway = rattler.Gateway(cache_dir=lasting_cache() / "index")
    [[record, *_]] = await gateway.query(["conda-forge"], ["noarch"], [package], recursive=False)
    [installed] = environment.glob("lib/*/site-packages")
    with tempfile.TemporaryDirectory() as unpacked:
        await download_and_extract(rattler.Client(), record.url, unpacked, record.sha256)
        shutil.copytree(f"{unpacked}/site-packages", installed, dirs_exist_ok=True)
