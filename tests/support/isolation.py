"""Keeping tests and benchmarks away from the real home, its agents and their keys."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

AGENT_PROGRAMS = set("claude codex gemini opencode opencode2 copilot cursor cursor-agent agent qwen cline pi".split())

_UNWANTED = (
    *("CLAUDE", "CODEX", "GEMINI", "OPENCODE", "CURSOR", "COPILOT", "QWEN", "CLINE", "PI_"),
    *("ANTHROPIC", "OPENAI", "GOOGLE_", "XDG_", "REVERIE_", "OTEL_"),
)
_UNWANTED_NAMES = ("HF_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "FORCE_COLOR", "PYTHONDONTWRITEBYTECODE")
_SOURCE = Path(__file__).parents[2] / "src"


def isolate(home):
    """Give this process and its children a scratch home, and a PATH with no agent. The model cache stays."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    os.environ.setdefault("HF_HOME", str(caches / "huggingface"))
    for name in list(os.environ):
        if (name.startswith(_UNWANTED) and not name.startswith("REVERIE_TEST_")) or name in _UNWANTED_NAMES:
            del os.environ[name]
    Path(home).mkdir(parents=True, exist_ok=True)
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        os.environ[name] = str(home)
    if os.name == "nt":  # There the data folder comes from the system, whatever the variables say.
        os.environ["REVERIE_HOME"] = str(Path(home, "reverie"))
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Some tests and peers load onnxruntime without Reverie.
    os.environ["PYTHONPATH"] = str(_SOURCE)  # Children run this checkout, whichever is installed.
    os.environ["PATH"] = os.pathsep.join(filter(None, map(_without_agents, os.get_exec_path())))


@cache
def _without_agents(folder):
    """A folder of PATH as it is or, if it holds an agent, a stand-in with links to its other programs."""
    if not os.path.isabs(folder) or not os.access(folder, os.R_OK | os.X_OK) or not os.path.isdir(folder):
        return None
    programs = list(Path(folder).iterdir())
    others = [program for program in programs if program.stem.lower() not in AGENT_PROGRAMS]
    if others == programs:
        return folder
    if os.name == "nt":  # Making links takes a privilege there.
        return None
    stand_in = tempfile.mkdtemp(prefix="reverie-path-")
    atexit.register(shutil.rmtree, stand_in, ignore_errors=True)
    for program in others:
        Path(stand_in, program.name).symlink_to(program)
    return stand_in
