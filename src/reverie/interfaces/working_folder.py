"""The caller behind an interface that has a working folder."""

import os

from reverie.errors import ReverieError
from reverie.ingest.router import masked_location
from reverie.operations.caller import Caller


def caller_in(folder: str | None = None, *, name: str = "owner", is_person: bool) -> Caller:
    try:
        location = masked_location(folder or os.getcwd())
    except FileNotFoundError as error:
        raise ReverieError("not_found", "The working folder no longer exists.") from error
    return Caller(name, is_owner=True, location=location, roams=is_person, is_person=is_person)
