"""Erasing on request, and masking stored history again. Neither is ever an agent's tool."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from reverie.errors import ReverieError
from reverie.lifecycle.erasure.job import Erased, Kind
from reverie.operations.arguments import AllProjects, Limit, ProjectName
from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.operations.routes.erasure import erase_on_both
from reverie.operations.routes.route import Arguments, Call, Route
from reverie.sessions.imports import Imports, read_imports
from reverie.store import take_lock
from reverie.store.compaction import compact

if TYPE_CHECKING:
    from reverie.lifecycle.erasure.eraser import Eraser
    from reverie.privacy.redactions import Redaction

DryRun = Annotated[bool, Meta(description="Only say what would go.")]


def _merge_imports(local: Call, remote: Call, arguments: Arguments) -> Imports:
    theirs, ours, limit = remote(arguments), local(arguments), arguments["limit"]
    found = sorted([*theirs.imports, *ours.imports], key=lambda one: one.at, reverse=True)
    return Imports(found[:limit], theirs.more or ours.more or len(found) > limit)


@operation(toolset=None, role="admin", permission="memory.erase", route=Route("both", when_shared=erase_on_both))
def erase(
    context: Context,
    *,
    session: Annotated[str | None, Meta(description="A session's whole id.")] = None,
    node: Annotated[str | None, Meta(description="A note's id.")] = None,
    text: Annotated[str | None, Meta(description="Words to take out, wherever they are.")] = None,
    import_id: Annotated[str | None, Meta(description="An import, from `list_imports`.")] = None,
    project: Annotated[str | None, Meta(description="Alone, the project to erase. Else where to look.")] = None,
    inside_words: Annotated[bool, Meta(description="Take the text out of longer words too.")] = False,
    with_parents: Annotated[bool, Meta(description="Take a fork's lines out of its parent too.")] = False,
    dry_run: DryRun = False,
) -> Erased:
    """Erase one session, note, text, import or project, for good.

    Notes:
    - Text matches in any case and spacing, in either Unicode form, percent-encoded and JSON-escaped, but not inside
      Base64. A match has no letter on either side, except in scripts without spaces.
    - Text needs 4 letters or digits (2 in Chinese or Japanese), and may have 5,000 characters. A word that records are
      built from, such as `message`, is refused. A session or project named with it is renamed.
    - Erasing a session reaches its forks' copies. Erasing a fork leaves its parent's lines, unless `with_parents` is
      set. A note that only the erased session had superseded holds again.
    - It is one transaction, and keeps other writers waiting. On SQLite it rewrites the file, which needs that much free
      space both beside it and in the temporary folder.
    - Erased lines never land again, but new messages that say the same are kept. Other projects accept the lines of an
      erased import, and of a text erased in one project. They may also accept an erased line that was damaged.
    - The ledger keeps the ids of cited messages and the names of tokens; the preview says if the text is in one.
    - With a session go the summaries of consolidations that cite it, its quotations, and the notes that an agent stored
      on its words, in `personal` too.
    - Erased lines are recognised by unsalted 64-bit hashes, so somebody who has the store and guesses a whole line can
      confirm the guess.
    """
    named = sum(target is not None for target in (session, node, text, import_id))
    if named > 1 or (not named and project is None):
        raise ReverieError("invalid_argument", "Name one of `session`, `node`, `text`, `import_id` and `project`.")
    if (inside_words and text is None) or (with_parents and session is None):
        raise ReverieError("invalid_argument", "`inside_words` goes with `text`, and `with_parents` with `session`.")
    if session is not None:
        return _erased(
            context, "session", project, dry_run, lambda erasure: erasure.session(session, with_parents=with_parents)
        )
    if node is not None:
        return _erased(context, "node", project, dry_run, lambda erasure: erasure.node(node))
    if import_id is not None:
        return _erased(context, "import", project, dry_run, lambda erasure: erasure.imported(import_id))
    if text is not None:
        return _erased_text(context, project, dry_run, text, inside_words)
    return _erased(context, "project", project, dry_run, lambda erasure: erasure.project())


@operation(
    toolset=None,
    role="admin",
    permission="memory.erase",
    command="mask",
    route=Route("upkeep", when_shared=erase_on_both),
)
def mask_history(context: Context, *, project: ProjectName = None, dry_run: DryRun = False) -> Erased:
    """Mask stored history again with this version's secret patterns, in every project unless one is named.

    Notes:
    - To recognise repeats, the store keeps each masked value's length and a short hash. For a value that could be
      guessed, the hash takes a key from outside the home: `masking.key` in Reverie's cache folder, or
      `REVERIE_MASKING_KEY`. If that is lost, later repeats of those values are not masked.
    - The same key protects how far each file was read, and the marks of private lines.
    - Masking does not reach what was already pushed or sent to a team's server; erase the text there. The rules for
      private spans are not applied to stored history.
    - Stored lines that are damaged cannot be masked, and stay. The rest of their session is masked, and a notice names
      it. Erasing that session removes them.
    """
    from reverie.privacy.redactions import Secrets
    from reverie.privacy.secrets import Masker

    def mask(erasure: "Eraser") -> None:
        erasure.mask(whole_store=_is_whole_store(context, project))
        _redact_logs(context, Secrets(Masker()), dry_run)

    return _erased(context, "secrets", project, dry_run, mask)


@operation(
    toolset="operations",
    role="reader",
    permission="sessions.read",
    command="imports",
    route=Route(merge=_merge_imports),
)
def list_imports(
    context: Context, *, project: ProjectName = None, all_projects: AllProjects = False, limit: Limit = 20
) -> Imports:
    """The latest imports, any of which can be erased."""
    with context.store.read() as connection:
        return read_imports(connection, context.readable(connection, project, all_projects), limit)


def _erased_text(context: Context, project: str | None, dry_run: bool, text: str, inside_words: bool) -> Erased:
    from reverie.privacy.phrases import Phrase

    phrase = Phrase.checked(text, inside_words=inside_words)

    def redact(erasure: "Eraser") -> None:
        erasure.text(phrase, whole_store=_is_whole_store(context, project))
        _redact_logs(context, phrase, dry_run)

    result = _erased(context, "text", project, dry_run, redact)
    if dry_run:
        result.matches, result.left = phrase.matches, phrase.left
    if phrase.left:
        result.notices.append("Longer words that hold the text stay. `inside_words` (`--inside-words`) reaches those.")
    return result


def _is_whole_store(context: Context, project: str | None) -> bool:
    return context.caller.project_ids is None and project is None


def _redact_logs(context: Context, redaction: "Redaction", dry_run: bool) -> None:
    """Call it before the commit, since nothing would finish it after a kill."""
    from reverie.lifecycle.erasure.log_files import redact_logs

    if context.caller.project_ids is None and not dry_run:
        redact_logs(context.home, redaction)


def _erased(
    context: Context, kind: Kind, project: str | None, dry_run: bool, erase: Callable[["Eraser"], None]
) -> Erased:
    from reverie.lifecycle.erasure.eraser import Eraser

    if not dry_run:
        with suppress(ReverieError):  # A disk too full for this must not stand in the way of the erasure.
            compact(context.store)  # An erasure that was killed may have left it, and have nothing left to find.
    with context.store.write() as connection:
        take_lock(connection, "project names")
        within = context.named_or_all(connection, project)
        erasure = Eraser(
            connection, within, context.caller.name, context.now(), limited=context.caller.project_ids is not None
        )
        erase(erasure)
        result = erasure.seal(kind, dry_run=dry_run)
        if dry_run:
            connection.rollback()
            return result
    try:
        compact(context.store)
    except ReverieError as error:
        raise ReverieError(
            error.code,
            f"It is erased, but still in the disk's free space until `maintain` has run. {error.message}",
        ) from error
    return result
