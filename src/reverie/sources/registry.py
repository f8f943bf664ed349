"""Every known format: the built-in ones, then those of installed plugins."""

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from reverie.sources.discovery import format_modules
from reverie.sources.files import READ_ERRORS, InputFile
from reverie.sources.json_splitter import Skipped, json_values
from reverie.sources.source import NoHistoryError, Source

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

ENTRY_POINTS = "reverie.sources"
# Raise it when the code that all parsers share would give other entries.
SHARED_VERSION = 1
_SIGNATURES = {
    b"\xff\xfe": "the file is UTF-16; save it as UTF-8",
    b"\xfe\xff": "the file is UTF-16; save it as UTF-8",
    b"{\0": "the file is UTF-16; save it as UTF-8",
    b"[\0": "the file is UTF-16; save it as UTF-8",
    b"```": "the file begins with a Markdown fence; remove the lines of backticks",
    b"//": "the file begins with a comment, which JSON does not allow",
    b"PK\3\4": "a zip inside a zip, or under another name; unpack it first",
    b"\x1f\x8b": "the file is gzipped; unpack it first",
    b"SQLite format 3\0": "a SQLite database, but no known agent's; a Reverie backup is imported by its own path",
    b"P*M\x18\x0f\0\0\0reverie-archive": "a Reverie archive; import it by its own path, into an empty store",
    b'{"format":"reverie-archive"': "a Reverie archive; import it by its own path, as it was exported",
}


def all_sources(report: Callable[[str, str], None] = lambda plugin, reason: None) -> tuple[Source, ...]:
    """A plugin that cannot be loaded is reported and left out."""
    sources = list(_built_in_sources())
    for plugin in _plugins(tuple(sys.path)):
        try:
            sources.append(_checked(plugin.load()()))
        except (Exception, SystemExit) as error:  # noqa: BLE001
            report(plugin.value, f"the source plugin `{plugin.name}` cannot be loaded: {error!r}")
    return tuple(sources)


@cache
def _plugins(_search_path: tuple[str, ...]) -> "EntryPoints":
    """The result is cached by search path, since finding plugins reads a file of every installed package."""
    from importlib.metadata import entry_points

    return entry_points(group=ENTRY_POINTS)


@cache
def source_named(name: str) -> Source | None:
    """The source that reads the stored lines of that name. Plugins are loaded only if no built-in one does."""
    # Sources that share a name keep side files for the one that is asked last.
    built_in = {source.name: source for source in _built_in_sources()}
    return built_in.get(name) or next((source for source in all_sources() if source.name == name), None)


def parser_version(name: str) -> int:
    source = source_named(name)
    return source.version + SHARED_VERSION if source else 0


@cache
def _built_in_sources() -> list[Source]:
    """Each `Source` that a module of `formats` defines. They are imported here, so that only their users pay."""
    found = []
    for module in format_modules():
        classes = [member for member in vars(module).values() if inspect.isclass(member) and issubclass(member, Source)]
        found += [source() for source in classes if source.__module__ == module.__name__]
    return sorted(found, key=lambda source: source.precedence, reverse=True)


def source_of(file: InputFile, sources: Sequence[Source]) -> Source:
    """The first source that recognises the file. Raises ValueError, naming the cause, if none does."""
    failures = []
    for source in sources:
        try:
            if source.recognises(file):
                if source.outside_agents_folders and _lies_with_an_agent(file, sources):
                    raise NoHistoryError("it is an agent's own file; to import it as a note, name it")
                return source
        except (*READ_ERRORS, NoHistoryError):
            raise
        except Exception as error:  # noqa: BLE001
            failures.append(failure_of(source, error))
    if file.head.strip() in (b"", b"[]"):
        raise NoHistoryError("the file is empty")
    raise ValueError("; ".join([_why_unknown(file), *failures]))


def _lies_with_an_agent(file: InputFile, sources: Sequence[Source]) -> bool:
    usual = (path.resolve() for source in sources for path in source.usual_paths())
    return not file.named and any(map(Path(file.path).is_relative_to, usual))


def failure_of(source: Source, error: Exception) -> str:
    return f"the source `{source.name}` failed: {type(error).__name__}: {error}"


def _checked(source: object) -> Source:
    if not isinstance(source, Source) or not source.name or not source.parser_type:
        raise TypeError("it must be a subclass of Source, with a `name` and a `parser_type`")
    if not all(isinstance(path, Path) for path in source.usual_paths()):
        raise TypeError("its `usual_paths` must be of the type Path")
    return source


def _why_unknown(file: InputFile) -> str:
    if "/agent-transcripts/" in file.posix_path and file.name.endswith(".txt"):
        return "Cursor's older plain-text transcripts are not read"
    if cause := next((cause for start, cause in _SIGNATURES.items() if file.head.startswith(start)), None):
        return cause
    if file.first_records:
        keys = ", ".join(list(file.first_records[0])[:8])[:120]
        return f"not a known format: a message needs `session` and `text`, and this has: {keys}"
    if file.head.lstrip().startswith((b"{", b"[")):
        with file.open() as stream:
            _, first = next(json_values(stream), (None, None))
        if isinstance(first, Skipped):
            return first.reason
    return "not a known transcript format"
