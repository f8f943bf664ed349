"""Offering digestion by a model at set-up, and saving the choice."""

import sys
from math import ceil
from pathlib import Path
from typing import Any

import msgspec
import tomlkit

from reverie.config import CONFIG_FILE, load_config
from reverie.config.sections import LlmSettings
from reverie.errors import ReverieError
from reverie.interfaces.setup.disk import replace_file
from reverie.operations.facade import Memory
from reverie.rem.llm.choice import installed_agents
from reverie.rem.llm.estimate import TOKENS_PER_CALL, estimate
from reverie.rem.llm.providers.environment import COMMANDS
from reverie.rem.llm.providers.headless import PROGRAMS, HeadlessAgent

CHOICES = ("agent", *COMMANDS, "none")

_CHOSEN_KEYS = ("provider", "model", "base_url", "api_key_env")
_TERMS = {
    "claude-code": "Anthropic's plan and terms apply: https://code.claude.com/docs/en/legal-and-compliance",
    "codex": "OpenAI's plan and terms apply: https://developers.openai.com/codex/auth",
    "gemini-cli": "Google's prices and terms apply: https://geminicli.com/docs/resources/tos-privacy",
    "opencode": "That provider's plan and terms apply, and some allow a subscription only in their own program.",
}
_PAYERS = {
    "claude-code": "the account that it is logged in to, or its API key",
    "codex": "the account that it is logged in to, or its API key",
    "gemini-cli": "the account of its API key or Vertex AI project",
    "opencode": "your account with the provider of its `small_model`, or else of its usual model",
}
_WHY = "A model that reads your sessions writes far better notes than the built-in patterns do."
_OTHER_WAYS = "A model behind an API key, or a local one, can do the same."
_QUESTION = "Digest with your agents (y), an API key (key), a local model (local), or the patterns alone (N)?"
_QUESTION_WITHOUT_AGENTS = "Digest with an API key (key), a local model (local), or the patterns alone (N)?"
_TURNED_ON = (
    "A model will digest in the background after your agents' next turn, the newest sessions first. "
    "`reverie rem run --all` starts now, and `reverie status` shows the spend."
)
_OLLAMA = "http://127.0.0.1:11434/v1"


def check_choice(choice: str | None) -> None:
    """Refuse an agent that cannot digest, before anything is changed."""
    if choice in COMMANDS:
        HeadlessAgent(LlmSettings(provider=choice), choice)  # type: ignore[arg-type]


def set_up_digestion(home: Path, choice: str | None, *, may_ask: bool, dry_run: bool, coming: int = 0) -> list[str]:
    """Returns what to tell the person. A model is turned on only by `choice`, or by an answer to the question.

    `coming` is how many sessions a dry run would import.
    """
    settings = load_config(home).llm
    if choice == "none":
        if settings.is_on and not dry_run:
            _save(home, {})
        return ["No model digests. The patterns keep what is said outright."]
    if choice is None and settings.is_on:
        return []
    if choice is None and not installed_agents():
        return _offer_without_agents(home, settings, may_ask=may_ask and not dry_run)
    if choice is None and (dry_run or not may_ask):
        return [f"{_WHY} To use your own agent for that: reverie setup --digest-with agent"]
    chosen = {"provider": choice or "agent"}
    if settings.model and settings.provider == choice:
        chosen["model"] = settings.model
    proposed = msgspec.structs.replace(settings, provider=chosen["provider"], model=chosen.get("model"))
    terms = _terms(home, proposed, coming)
    if dry_run:
        return terms
    if may_ask:
        print("", _WHY, *terms, _OTHER_WAYS, sep="\n", file=sys.stderr)
        answer = _answer(_QUESTION).lower()
        if answer in ("key", "local"):
            chosen = _ask_about_api(is_local=answer == "local")
        elif answer not in ("y", "yes"):
            return ["Digestion stays as it was. To change it later: reverie setup --digest-with agent"]
    _save(home, chosen)
    return [_TURNED_ON] if may_ask else [*terms, _TURNED_ON]


def _offer_without_agents(home: Path, settings: LlmSettings, *, may_ask: bool) -> list[str]:
    how = "To use an API key or a local model, run `reverie setup` and answer its question."
    if not may_ask:
        return [f"{_WHY} {how}"]
    print("", _WHY, *_costs(home, settings, 0), sep="\n", file=sys.stderr)
    answer = _answer(_QUESTION_WITHOUT_AGENTS).lower()
    if answer not in ("key", "local"):
        return [f"Digestion stays as it was. {how}"]
    _save(home, _ask_about_api(is_local=answer == "local"))
    return [_TURNED_ON]


def _terms(home: Path, settings: LlmSettings, coming: int) -> list[str]:
    """Who is sent what, who pays, and how much."""
    if settings.provider == "agent":
        lines = ["Each session goes to the agent that wrote it, run in the background without tools."]
        agents = installed_agents()
    else:
        lines = [f"Every session goes to {PROGRAMS[settings.provider].title}, whichever agent wrote it."]
        agents = [settings.provider]
    lines += [f"  {_terms_of(agent, settings)}" for agent in agents]
    if not agents:
        lines.append(f"  None of these is on the PATH: {', '.join(COMMANDS.values())}.")
    return lines + _costs(home, settings, coming)


def _costs(home: Path, settings: LlmSettings, coming: int) -> list[str]:
    with Memory(home) as memory, memory.context.store.read() as connection:
        sessions, backlog, usual_day = estimate(connection, settings)
    sessions, backlog = sessions + coming, backlog + coming * 2 * TOKENS_PER_CALL
    days = ceil(backlog / max(settings.daily_token_budget, 1))
    day = f"about {round(usual_day, -3):,}" if usual_day else f"about {2 * TOKENS_PER_CALL:,} for each session"
    return [
        "The project `personal` is never sent.",
        f"The backlog of {sessions:,} sessions would take about {round(backlog, -3):,} tokens, and a usual day {day}.",
        f"The daily budget is {settings.daily_token_budget:,} tokens in {settings.daily_call_budget:,} calls"
        + (f", so the backlog would take {days:,} days or more." if days > 1 else "."),
    ]


def _terms_of(agent: str, settings: LlmSettings) -> str:
    title = PROGRAMS[agent].title
    try:
        HeadlessAgent(settings, agent)
    except ReverieError as error:
        return f"{title} is left out, and the patterns read its sessions. {error.message}"
    return f"{title} is paid for by {_PAYERS[agent]}. {_TERMS[agent]}"


def _ask_about_api(*, is_local: bool) -> dict[str, Any]:
    chosen = {"provider": "openai-compatible"}
    if is_local:
        chosen["base_url"] = _answer(f"Its OpenAI-compatible address [{_OLLAMA}]:") or _OLLAMA
    elif _answer("Is the key in OPENAI_API_KEY (openai) or ANTHROPIC_API_KEY (anthropic)? [openai]") == "anthropic":
        chosen["provider"] = "anthropic"
    chosen["model"] = _answer("The model's name:")
    try:
        if msgspec.convert(chosen, LlmSettings).model:
            return chosen
    except msgspec.ValidationError:
        pass
    raise ReverieError(
        "invalid_argument", "Digestion needs a model's name and an http(s) address, and stays as it was."
    )


def _answer(question: str) -> str:
    print(f"{question} ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


def _save(home: Path, chosen: dict[str, Any]) -> None:
    """The rest of the file, and its comments, stay."""
    path = home / CONFIG_FILE
    document = tomlkit.parse(path.read_text(encoding="utf-8-sig") if path.exists() else "")
    section = document.setdefault("llm", tomlkit.table())
    for key in _CHOSEN_KEYS:
        if key in chosen:
            section[key] = chosen[key]
        else:
            section.pop(key, None)
    try:
        replace_file(path.resolve(), tomlkit.dumps(document).encode())
    except (OSError, ValueError) as error:
        raise ReverieError(
            "invalid_config", f"{path} cannot be written, so digestion stays as it was: {error}"
        ) from error
