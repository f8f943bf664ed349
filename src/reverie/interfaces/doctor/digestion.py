"""Whether the model that digests is paused. It works in the background, where nobody sees it fail."""

from pathlib import Path

from reverie.config import Config
from reverie.interfaces.doctor.checks import Check
from reverie.operations.facade import Memory
from reverie.rem.llm.pauses import current_pauses

_NEED_THE_PERSON = ("logged_out", "misconfigured", "bad_answers")


def digestion_checks(home: Path, config: Config) -> list[Check]:
    if not config.llm.is_on:
        return []
    with Memory(home) as memory, memory.context.store.read() as connection:
        pauses = current_pauses(connection, config.llm, memory.context.now())
    checks = [
        Check("digestion", pause.cause not in _NEED_THE_PERSON, f"{pause.provider} is paused. {pause.message}")
        for pause in pauses
    ]
    return checks or [Check("digestion", True, "A model is turned on, and is not paused.")]
