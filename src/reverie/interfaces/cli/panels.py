"""How `reverie --help` groups and orders the commands."""

GROUP_SUMMARIES = {
    "review": "See and answer what agents and digestion wrote without you.",
    "projects": "List projects, or rename or merge them.",
    "graph": "Read the notes, their links and their history.",
    "board": "Add, link, archive and restore work items.",
    "consolidation": "Stage several nodes and edges, and commit them together.",
    "rem": "Digest sessions into notes, and see the conflicts and failures.",
    "token": "Create, list and revoke a server's tokens.",
    "values": "Keep values for a framework's store.",
}
_PANELS = {
    "Start": "demo setup import doctor",
    "Every day": "recall why briefing handoff sessions remember retract ui",
    "History": "show find timeline branches usage projects",
    "Notes": "graph review confirm pin reinstate cypher board consolidation rem",
    "Upkeep": "status maintain index verify healthcheck growth retention-plan push",
    "Your data": "export backup restore imports erase mask",
    "Team": "serve worker token join leave sync whoami",
}
COMMON_PANELS = ("Start", "Every day")
_THE_REST = "For programs"
_PANEL_OF = {word: panel for panel, words in _PANELS.items() for word in words.split()}
_POSITIONS = {word: position for position, word in enumerate(_PANEL_OF)}


def panel_of(word: str) -> str:
    return _PANEL_OF.get(word, _THE_REST)


def position_of(word: str) -> int:
    return _POSITIONS.get(word, len(_POSITIONS))
