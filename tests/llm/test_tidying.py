from tests.rem.talk import digest, say, statements
from tests.support.llm_stub import node

SAID = {
    "one": ("2026-05-01", "user", "Invoices are numbered per year."),
    "twin": ("2026-05-02", "user", "The invoices are numbered anew per year."),
    "old": ("2026-05-03", "user", "Prices are stored as floats."),
    "new": ("2026-05-04", "user", "Prices are stored as whole cents."),
    "echo": ("2026-05-05", "assistant", "Prices are stored as decimal strings."),
}
REMEMBERED = "Invoices are numbered per calendar year."


def pair(shown, reason, keep, drop):
    return {"reason": reason, "keep": shown.id_of(keep), "drop": shown.id_of(drop)}


def add_notes(memory, session):
    say(memory, session, *(f"Shelf {session}{number} holds {number + 3} boxes." for number in range(20)))


def test_tidying_merges_and_settles_by_the_persons_latest_word(memory, model):
    one, twin, old, new, echo = (text for _, _, text in SAID.values())

    def answer(shown):
        if shown:
            return [node(message["text"], message["n"], type="Fact") for message in shown]
        return [
            pair(shown, "duplicate", one, REMEMBERED),
            pair(shown, "duplicate", one, old),
            pair(shown, "contradiction", old, new),
            pair(shown, "contradiction", echo, new),
            pair(shown, "contradiction", new, old),
            *([pair(shown, "duplicate", one, twin)] if twin in str(shown.notes) else []),
        ]

    model.answer = answer
    memory.remember(REMEMBERED, project="shop", at="2026-04-01")
    for session, (day, role, text) in SAID.items():
        say(memory, session, "ok", at=f"{day}T09:00:00Z")
        say(memory, session, text, role=role, at=f"{day}T10:00:00Z")
    digest(memory)
    assert len(model.requests) == len(SAID)
    add_notes(memory, "a")
    digest(memory)
    found = statements(memory)
    replaced = {text: one["superseded_by"] for text, one in found.items() if one["status"] == "superseded"}
    assert replaced == {twin: found[one]["id"], old: found[new]["id"]}
    assert [cited["session"] for cited in found[one]["citations"]] == ["one", "twin"]

    memory.kg_undo_supersedence(found[old]["id"])
    asked = len(model.requests)
    add_notes(memory, "b")
    digest(memory)
    assert (len(model.requests) - asked, statements(memory)[old]["status"]) == (2, "active")
    assert memory.verify().ok
