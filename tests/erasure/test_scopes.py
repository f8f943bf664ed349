"""Erasing a session, a node, an import or a project."""

import pytest

from reverie import ReverieError
from reverie.knowledge.revisions import collect_orphans
from tests.erasure.stores import WORD, anchors, assert_sound, digest, holds, live, message, nodes, rows, said, unpacked
from tests.knowledge import graphs
from tests.support.ageing import bring_in
from tests.support.inspection import texts
from tests.support.transcripts import Claude, Codex, write_lines

DECISION = f"We decided to use {WORD} for auth because it scales."
RULE = "Never deploy on Fridays."
LOOSE_EDGES = "MATCH (a)-[:mentions]-(b) WHERE a.text = '[erased]' RETURN a.id"


def test_a_session_goes_with_what_rests_only_on_it(memory, tmp_path):
    lines = [message(DECISION), message(RULE, id="m2"), message(RULE, session="s2")]
    memory.import_history(write_lines(tmp_path / "a.jsonl", lines))
    memory.add_messages([message("Another s1", project="blog")])
    digest(memory)
    memory.remember(f"{WORD} costs money", session="s1", project="shop")
    standing = anchors(memory)

    assert memory.erase(session="s1", project="shop", dry_run=True).messages == 2 and holds(memory)
    result = memory.erase(session="s1", project="shop")

    assert (result.sessions, result.messages) == (1, 2) and not holds(memory)
    assert [session.id for session in memory.list_sessions(project="shop").sessions] == ["s2"]
    assert live(memory) == {RULE} and anchors(memory) == standing and said(memory, "s1", "blog") == ["Another s1"]
    assert rows(memory, LOOSE_EDGES) == []
    memory.import_history(write_lines(tmp_path / "b.jsonl", lines))
    memory.import_history(tmp_path / "b.jsonl", project="elsewhere")
    digest(memory)
    assert memory.verify(repair=True).ok and not holds(memory)

    memory.erase(session="s2", project="shop")
    assert live(memory) == set()
    assert memory.add_messages([message("Back again", id="m3")]).messages == 1
    assert said(memory, "s1") == ["Back again"]
    assert_sound(memory)


def test_every_forks_copy_goes(memory, tmp_path):
    claude = Claude().user(f"Ask {WORD}").tool("Bash", {"command": "ls"}, WORD)
    codex = Codex().user(f"Tell {WORD}").assistant(f"{WORD} knows")
    forks = [claude.fork("s2").user("Own words"), codex.child("c2", forked_from_id="c1").user("Own words")]
    for number, transcript in enumerate([claude, codex, *forks]):
        transcript.write(tmp_path / f"{number}.jsonl")
    memory.import_history(tmp_path)
    memory.erase(text="knows")  # Rewritten lines must still be told apart.

    for session in ("s1", "c1"):
        assert "copies in other sessions" in memory.erase(session=session).notices[0]
    claude.fork("s3").write(tmp_path / "later.jsonl")
    codex.child("c3", forked_from_id="c1").write(tmp_path / "later still.jsonl")
    memory.import_history(tmp_path)

    assert said(memory, "s2") == [None, None, None, "Own words"] and said(memory, "c2")[-1] == "Own words"
    assert not holds(memory)
    assert_sound(memory)


def test_a_node_is_not_extracted_again(memory, tmp_path):
    session = Claude().user(DECISION).user(RULE)
    memory.import_history(session.write(tmp_path / "s1.jsonl"))
    digest(memory)
    (decision,) = nodes(memory, type="Decision")

    assert "source messages remain" in memory.erase(node=decision.id, dry_run=True).notices[0]
    memory.erase(node=decision.id)
    session.user("Thanks").write(tmp_path / "s1.jsonl")
    session.fork("s2").user("Go on").write(tmp_path / "s2.jsonl")
    memory.import_history(tmp_path)
    digest(memory)

    assert [node for node in nodes(memory) if WORD in node.text] == [] and live(memory) == {RULE}
    assert texts(memory, WORD, kinds=["node"]) == [] and texts(memory, WORD) == [DECISION]
    assert rows(memory, LOOSE_EDGES) == []
    assert memory.kg_get_node(decision.id, known_at=decision.created_at).text == "[erased]"
    assert_sound(memory)


def test_a_remembered_node_is_in_no_byte(memory):
    node = memory.remember(f"Ana lives in {WORD}", project="shop").id
    assert memory.erase(node=node).nodes == 1 and not holds(memory)
    assert memory.erase(node=node).nodes == 0
    with pytest.raises(ReverieError, match="anchor"):
        memory.erase(node=min(anchors(memory)))


@pytest.mark.parametrize("named", ["entity", "notes"])
def test_a_collected_entity_goes_by_its_id_or_with_the_last_note_that_named_it(memory, named):
    notes = [graphs.digest(memory, name, f"Use the {name}.", entities=(WORD,)).node.name for name in ("queue", "cache")]
    for note in notes:
        memory.retract(note)
    (entity,) = graphs.revise(memory, collect_orphans)
    if named == "entity":
        assert [memory.erase(node=entity.name).nodes for _ in range(2)] == [1, 0]
    else:
        assert [memory.erase(node=note).nodes for note in notes] == [1, 2]
    assert not holds(memory)
    assert_sound(memory)


def test_one_import_is_undone(memory, tmp_path):
    first = Claude().user(RULE)
    memory.import_history(first.write(tmp_path / "s1.jsonl"))
    old = memory.remember("Auth is by password", type="Decision", project="shop").id
    memory.context.clock.advance(hours=1)
    first.fork("s2").user(DECISION).write(tmp_path / "s2.jsonl")
    first.user(f"Ask {WORD}").write(tmp_path / "s1.jsonl")
    second = memory.import_history(tmp_path).import_id
    memory.remember(f"Auth is by {WORD}", supersedes=old, session="s2")
    digest(memory)
    newest, _ = memory.list_imports().imports
    assert (newest.id, newest.projects, newest.sessions, newest.lines) == (second, ["shop"], 2, 3)

    memory.erase(import_id=second)

    assert not holds(memory) and said(memory, "s1") == [RULE, None] and len(memory.list_imports().imports) == 1
    assert [(session.id, session.title) for session in memory.list_sessions().sessions] == [("s1", RULE)]
    assert live(memory) == {RULE, "Auth is by password"} and texts(memory, "Fridays", kinds=["message"]) == [RULE]
    assert memory.import_history(tmp_path).messages == 0 and not holds(memory)
    assert memory.import_history(tmp_path, project="meant").messages == 3
    assert_sound(memory)


def test_undoing_an_import_takes_only_its_own_usage(memory, tmp_path):
    claude, codex, imports = Claude(), Codex(), []
    for tokens in (1, 20, 300):
        claude.user("Go on").assistant("Done.", input_tokens=tokens).write(tmp_path / "s1.jsonl")
        codex.user("Go on").assistant("Done.").tokens(input_tokens=tokens).write(tmp_path / "c1.jsonl")
        imports.append(memory.import_history(tmp_path).import_id)

    memory.erase(import_id=imports[1])

    assert [memory.usage(session=session).input_tokens for session in ("s1", "c1")] == [301, 301]
    assert_sound(memory)


@pytest.mark.parametrize("kind", ["session", "text", "import_id", "project"])
def test_what_was_erased_is_in_no_export_or_backup(memory, tmp_path, kind):
    imported = memory.import_history(Claude().user(DECISION).write(tmp_path / "s1.jsonl"))
    memory.add_messages([message("Ask Timbuktu", session="other", project="blog")])
    digest(memory)

    def copies(folder):
        folder.mkdir()
        memory.export(folder / "shop.md", project="shop")
        memory.export(folder / "store.reverie")
        memory.backup(folder / "backup")
        return b"".join(unpacked(path.read_bytes()) for path in folder.iterdir())

    assert WORD.encode() in copies(tmp_path / "before")
    memory.erase(**{kind: {"session": "s1", "text": WORD, "import_id": imported.import_id, "project": "shop"}[kind]})

    left = copies(tmp_path / "after").lower()
    assert WORD.lower().encode() not in left and b"timbuktu" in left


@pytest.mark.parametrize("target", [{"session": "s1"}, {"project": "shop"}, {"text": WORD}])
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_importing_again_stores_no_erased_branch(memory, tmp_path, agent, target):
    session = Claude(gitBranch=WORD) if agent == "claude" else Codex("s1", git={"branch": WORD})
    memory.import_history(session.user(RULE).write(tmp_path / "s1.jsonl"))
    assert holds(memory)

    memory.erase(**target)
    session.write(tmp_path / "moved.jsonl")

    assert memory.import_history(tmp_path).messages == 0 and not holds(memory)
    assert memory.import_history(session.user("Go on").write(tmp_path / "moved.jsonl")).messages == 1
    memory.erase(session="s1")
    assert not holds(memory)


def test_importing_again_makes_no_project_of_an_erased_folder(memory):
    claude, codex = Claude(cwd=f"/work/{WORD}").user(RULE), Codex(cwd=f"/work/{WORD}").user(RULE).assistant("Fine.")
    bring_in(memory, claude, codex)
    memory.erase(text=WORD)
    projects = memory.list_projects()

    assert bring_in(memory, claude, codex, claude.fork("s2")).messages == 0

    assert memory.list_projects() == projects and not holds(memory)
    assert_sound(memory)


def test_a_project_is_emptied_and_others_are_intact(memory, tmp_path):
    for project, word in (("shop", WORD), ("blog", "Keycloak")):
        said_there = [message(DECISION.replace(WORD, word), project=project)]
        memory.import_history(write_lines(tmp_path / f"{project}.jsonl", said_there))
        memory.remember(f"Ana likes {word}", project=project)
        memory.create_item(board_id=project, entity_type="spec", title=word)
        memory.kg_begin_consolidation(artifact_type="spec", artifact_id=word, raw_content="x", project=project)
    digest(memory)
    standing, others = anchors(memory), nodes(memory, "blog")

    result = memory.erase(project="shop")
    memory.import_history((tmp_path / "shop.jsonl").rename(tmp_path / "moved.jsonl"))

    assert (result.sessions, result.items) == (1, 1) and not holds(memory)
    assert memory.list_sessions(project="shop").sessions == [] and anchors(memory) == standing
    assert nodes(memory, "blog") == others and len(memory.list_items(board_id="blog").items) == 1
    assert texts(memory, "Keycloak")
    memory.remember("A fresh start", project="shop")
    assert live(memory) == {"A fresh start"}
    assert_sound(memory)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({}, "invalid_argument"),
        ({"session": "session-10", "text": WORD}, "invalid_argument"),
        ({"session": "session-1", "project": "shop"}, "not_found"),
        ({"session": "", "project": "shop"}, "not_found"),
        ({"session": "session-10"}, "ambiguous"),
        ({"node": "", "project": "shop"}, "not_found"),
        ({"import_id": "imp_0"}, "not_found"),
        ({"project": ""}, "not_found"),
    ],
)
def test_an_unclear_request_erases_nothing(local_memory, arguments, code):
    local_memory.add_messages([message(WORD, session="session-10", project=name) for name in ("shop", "blog")])
    with pytest.raises(ReverieError) as refusal:
        local_memory.call("erase", arguments)
    assert refusal.value.code == code and texts(local_memory, WORD) == [WORD, WORD]
