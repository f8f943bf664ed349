"""Boards."""

import shlex

from reverie.board.items import Item
from reverie.board.tree import Branch
from reverie.interfaces.cli.terminal import cell, counted, more, say, table
from reverie.interfaces.cli.views import view
from reverie.operations.board.items import Archived, ItemPage, Restored, Tree


@view.register
def _item(item: Item) -> None:
    say(_heading(item), "bold")
    if item.parents:
        say(f"Under {', '.join(item.parents)}")
    if item.archived:
        why = f": {item.archive_reason}" if item.archive_reason else ""
        along = f" with {item.archived_with}" if item.archived_with != item.id else ""
        say(f"Archived{along} by {item.archived_by}, {cell(item.archived_at)}{why}", "yellow")
    if item.description:
        say(item.description)


@view.register
def _items(page: ItemPage) -> None:
    table(
        ["Id", "Title", "Archived"], [(item.id, item.title, item.archived_at) for item in page.items], empty="No items."
    )
    more(page.next)


@view.register
def _tree(tree: Tree) -> None:
    say(tree.board_id if tree.roots else "No items.", "bold")
    _branches(tree.roots, "")


@view.register
def _archived(result: Archived) -> None:
    say(f"{'Would archive' if result.dry_run else 'Archived'} {_tally(result.cascade)}.")
    say(f"{counted(result.kg_impact.nodes_kept, 'note')} kept.")
    if not result.dry_run:
        undo = ["reverie", "board", "restore", result.board_id, result.entity_type, result.entity_id]
        say(f"To undo: {shlex.join(undo)}", "dim")


@view.register
def _restored(result: Restored) -> None:
    say(f"Restored {_tally(result.cascade)}.")


def _branches(branches: list[Branch], indent: str) -> None:
    for branch in branches:
        fork, below = ("└─ ", "   ") if branch is branches[-1] else ("├─ ", "│  ")
        notes = " (archived)" if branch.archived else ""
        if branch.repeated:
            notes += " (also above)"
        say(f"{indent}{fork}{_heading(branch)}{notes}", "dim" if notes else "")
        _branches(branch.children, indent + below)


def _heading(item: Item | Branch) -> str:
    return f"{item.id}  {' '.join(item.title.split())}"


def _tally(cascade: dict[str, list[str]]) -> str:
    return ", ".join(counted(len(ids), plural.removesuffix("s")) for plural, ids in cascade.items() if ids)
