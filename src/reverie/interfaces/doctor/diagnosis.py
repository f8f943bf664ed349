"""All the checks, in the order in which they are shown."""

from pathlib import Path

from msgspec import Struct

from reverie.config import Config, load_config
from reverie.errors import ReverieError
from reverie.interfaces.doctor.agents import agent_checks
from reverie.interfaces.doctor.checks import Check, failed
from reverie.interfaces.doctor.digestion import digestion_checks
from reverie.interfaces.doctor.hooks import hook_checks
from reverie.interfaces.doctor.privacy import privacy_checks
from reverie.interfaces.doctor.projects import project_checks
from reverie.interfaces.doctor.store import store_checks


class Diagnosis(Struct):
    ok: bool
    checks: list[Check]


def diagnose(home: Path) -> Diagnosis:
    try:
        config = load_config(home)
        checks = store_checks(home, config)
        if checks[0].ok:
            checks += [*project_checks(home), *privacy_checks(home), *digestion_checks(home, config)]
    except ReverieError as error:
        config, checks = Config(), [failed("config", error.code, error.message)]
    checks += agent_checks(home, config, store_works=checks[0].ok)
    checks += hook_checks(home)
    return Diagnosis(all(check.ok for check in checks), checks)
