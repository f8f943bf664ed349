"""What each operation is asked to do, and whether that job grows with the store.

A case's `arguments` takes the store, does any untimed preparation, and returns the arguments of one call. Pages are
short enough to be full in the small store too. Reads come first, so that they see the store as it was furnished.
"""

from collections.abc import Callable
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from secrets import token_hex
from typing import NamedTuple

from bench.operations.stores import PROJECT
from reverie.operations.caller import Caller

CONSTANT, WHOLE = "constant", "whole"
QUESTION = "why does the cart keep its state in a table?"
PAGE = 10
EDGE = {"candidate_id": "edge", "edge_type": "depends_on", "from_candidate_id": "first", "to_candidate_id": "second"}


class Case(NamedTuple):
    name: str  # The operation. After a comma comes what sets a further case of it apart.
    job: str
    arguments: Callable = lambda _store: {}
    around: Callable = nullcontext  # Lasts for all the calls on one store.
    target: Callable = lambda store: store.memory
    consolidates: bool = False

    @property
    def operation(self):
        return self.name.partition(",")[0]

    def prepared(self, store, interface):
        """What an interface needs for one call. A consolidation belongs to whoever began it, who begins it here."""
        arguments = self.arguments(store)
        if self.consolidates:
            staged = {"deterministic_candidates": [candidate(store, name) for name in ("first", "second")]}
            begun = interface.call(store.memory, "kg_begin_consolidation", artifact(store) | staged)
            arguments = {**arguments, "consolidation_id": begun["consolidation_id"]}
        return self.target(store), self.operation, arguments


def here(**arguments):
    return {"project": PROJECT, **arguments}


def board(**arguments):
    return {"board_id": PROJECT, **arguments}


def fixed(**arguments):
    return lambda _store: here(**arguments)


def days_ago(store, days):
    return (store.memory.context.now() - timedelta(days=days)).isoformat()


def statement(store):
    return f"Deploy the {store.unique('worker')} from the release branch."


def new_node(store, **more):
    return store.memory.remember(statement(store), type="Decision", project=PROJECT, **more).id


def retracted_node(store):
    return store.memory.retract(new_node(store)).id


def replaced_node(store):
    """Both notes are an agent's, since an MCP client may not undo the user's change."""
    agent = store.memory.acting_for(Caller(is_owner=True, is_person=False))
    old = agent.remember(store.unique("An earlier note"), project=PROJECT).id
    agent.remember(store.unique("A later note"), supersedes=old)
    return old


def new_card(store, **more):
    return store.memory.create_item(PROJECT, "card", store.unique("Card"), **more).id


def new_tree(store):
    return board(entity_type="spec", entity_id=store.feature()[0])


def archived_tree(store):
    store.memory.archive_tree(**(tree := new_tree(store)))
    return tree


def new_conflict(store):
    """Both notes are an agent's, since an MCP client may not settle a conflict between the user's."""
    store.feature("agent")
    return store.memory.list_conflicts(project=PROJECT, limit=1).conflicts[0].id


def new_letter(store):
    store.dead_letter(store.new_session())
    last = store.memory.kg_dead_letter_list(project=PROJECT, limit=1).total - 1
    return [letter.id for letter in store.memory.kg_dead_letter_list(project=PROJECT, offset=last).dead_letters]


def candidate(store, name):
    return {"candidate_id": name, "node_type": "Decision", "title": statement(store)}


def artifact(store):
    return here(artifact_type="spec", artifact_id=store.spec, raw_content=statement(store))


def turn(store):
    session = store.unique("chat")
    return [{"session": session, "role": role, "text": store.text()} for role in ("user", "assistant")]


def after_a_turn(**arguments):
    def prepare(store):
        store.memory.add_messages(turn(store), project=PROJECT)
        return here(**arguments)

    return prepare


def unembedded_turn(store):
    store.memory.build_index()
    store.memory.add_messages(turn(store), project=PROJECT)
    return {}


def submission(store):
    session, text = store.unique("chat"), statement(store)
    store.memory.add_messages([{"session": session, "role": "user", "text": text}], project=PROJECT)
    return here(session=session, nodes=[{"type": "Decision", "text": text, "citations": [1]}])


def laptops_note(store):
    note = {"name": f"fac_{token_hex(7)}", "type": "Fact", "text": statement(store), "authority": "user"}
    times = dict.fromkeys(("said_at", "last_said_at"), "2026-03-01T09:00:00Z")
    return here(statements=[{**note, **times, "confidence": 1, "extracted": False}])


def laptops_line(store):
    text, conversation = store.text(), {"source": "messages", "session": store.unique("laptop")}
    entry = {"conversation": conversation, "events": [{"type": "message", "actor": "user", "text": text}]}
    return here(lines=[{"record": "{}", "key": 1, "entry": entry, "import_id": "bench"}])


def new_shelf(store):
    store.memory.put_values(shelf := store.unique("scratch"), [store.value()], project=PROJECT)
    return shelf


def new_project(store):
    store.memory.end_turn([store.new_session(name := store.unique("side"))], project=name)
    return name


def new_token(store):
    store.memory.create_token(name := store.unique("token"), role="reader")
    return name


def said_once(store):
    text = store.unique("a private matter") + "."
    store.memory.add_messages([{"session": store.unique("chat"), "text": text}], project=PROJECT)
    return text


def new_file(store):
    return str(store.folder / store.unique("file"))


def archive(store):
    if not (path := store.folder / "store.reverie").exists():
        store.memory.export(path)
    return {"path": str(path)}


@contextmanager
def name_put_back(store):
    yield
    store.memory.rename_project(PROJECT, PROJECT)


@contextmanager
def maintained(store):
    store.memory.maintain()
    yield


@contextmanager
def left_afterwards(store):
    yield
    store.memory.leave_team()


@contextmanager
def joined(store):
    store.memory.join_team(**store.team)
    store.count_as_sent()
    store.memory.join_team(**store.team, projects=[PROJECT])
    with left_afterwards(store):
        yield


def team_to_join(store):
    store.new_session(name := store.unique("side"))
    return {**store.team, "projects": [name]}


def team_to_leave(store):
    store.memory.join_team(**team_to_join(store))
    return {}


READS = [
    Case("recall", CONSTANT, fixed(query=QUESTION)),
    Case("recall, last week", CONSTANT, lambda s: here(query=QUESTION, since=days_ago(s, 7))),
    Case("recall, as of a date", CONSTANT, lambda s: here(query=QUESTION, as_of=days_ago(s, 30))),
    Case("briefing", CONSTANT, fixed()),
    Case("list_sessions", CONSTANT, fixed(limit=PAGE)),
    Case("list_sessions, by file", CONSTANT, fixed(file="src/cart.py", limit=PAGE)),
    Case("list_branches", CONSTANT, fixed()),
    Case("handoff", CONSTANT, lambda s: here(session=s.session)),
    Case("timeline", CONSTANT, fixed(limit=PAGE)),
    Case("why", CONSTANT, fixed(path=__file__, line=1)),
    Case("find_authors", CONSTANT, fixed(paths=["src/cart.py"])),
    Case("code_questions", WHOLE, fixed()),
    Case("code_answers", CONSTANT, fixed(answers={})),
    Case("show_session", CONSTANT, lambda s: here(session=s.session)),
    Case("session_document", CONSTANT, lambda s: here(session=s.session)),
    Case("session_files", CONSTANT, lambda s: here(session=s.session)),
    Case("usage", WHOLE, fixed()),
    Case("usage, one session", CONSTANT, lambda s: here(session=s.session)),
    Case("daily_usage", WHOLE, fixed()),
    Case("list_projects", WHOLE),  # It counts their sessions and messages.
    Case("match_project", CONSTANT, fixed()),
    Case("list_imports", WHOLE, fixed()),  # It counts their sessions and lines.
    Case("get_item", CONSTANT, lambda s: board(entity_id=s.spec)),
    Case("list_items", CONSTANT, lambda _: board(limit=PAGE)),
    Case("show_tree", WHOLE, lambda _: board()),
    Case("show_tree, one spec", CONSTANT, lambda s: board(root=s.spec)),
    Case("kg_get_node", CONSTANT, lambda s: {"id": s.nodes["decision"]}),
    Case("kg_list_nodes", CONSTANT, fixed(limit=PAGE)),
    Case("kg_list_nodes, of a session", CONSTANT, lambda s: here(session=s.session, limit=PAGE)),
    Case("kg_list_nodes, of an item", CONSTANT, lambda s: here(item=s.spec)),
    Case("find_in_session", CONSTANT, lambda s: here(session=s.session, text="cart")),
    Case("check_settings", CONSTANT),
    Case("kg_browse_nodes", CONSTANT, fixed(limit=PAGE)),
    Case("kg_get_supersedence_chain", CONSTANT, lambda s: {"decision_id": s.nodes["old"]}),
    Case("kg_get_neighbourhood", CONSTANT, lambda s: {"id": s.nodes["decision"], "depth": 2}),
    Case("kg_get_related_context", CONSTANT, lambda s: here(artifact_id=s.spec)),
    Case("kg_find_contradictions", CONSTANT, fixed(max_rows=PAGE)),
    Case("kg_find_contradictions, of a node", CONSTANT, lambda s: here(node_id=s.nodes["no"])),
    Case("kg_explain_constraint", CONSTANT, lambda s: {"constraint_id": s.nodes["constraint"]}),
    Case("kg_list_alternatives", CONSTANT, lambda s: {"decision_id": s.nodes["decision"]}),
    Case("kg_query_natural", CONSTANT, fixed(nl_query=QUESTION, limit=PAGE)),
    Case("kg_query_global", CONSTANT, lambda _: {"nl_query": QUESTION}),
    Case("kg_find_similar_decisions", CONSTANT, fixed(topic=QUESTION)),
    Case("kg_get_decision_history", CONSTANT, fixed(topic=QUESTION, max_rows=PAGE)),
    Case("kg_get_decision_history, no topic", CONSTANT, fixed(max_rows=PAGE)),
    Case("kg_get_learning_from_bugs", CONSTANT, fixed(area="lock", max_rows=PAGE)),
    Case(
        "kg_query_cypher",
        CONSTANT,
        lambda s: here(cypher="MATCH (d {id: $id})-[r]->(n) RETURN n.text", params={"id": s.nodes["decision"]}),
    ),
    Case("kg_query_cypher, a count", WHOLE, fixed(cypher="MATCH (b:Bug)-[:violates]->(c:Constraint) RETURN count(c)")),
    Case("kg_schema_info", CONSTANT, fixed(include_internal=True)),
    Case("kg_list_commits", CONSTANT, fixed(limit=PAGE)),
    Case("rem_explain", CONSTANT, lambda s: {"text": statement(s)}),
    Case("list_review", WHOLE, fixed(limit=PAGE)),  # It counts all that waits.
    Case("list_conflicts", WHOLE, fixed(limit=PAGE)),  # It counts those that are open.
    Case("kg_dead_letter_list", WHOLE, fixed(limit=PAGE)),  # The same.
    Case("get_rem_pipeline_state", WHOLE, fixed()),
    Case("list_rem_runs", CONSTANT, fixed(limit=2)),
    Case("list_gaps", CONSTANT, fixed(limit=PAGE)),
    Case("get_values", CONSTANT, fixed(shelf="notes/3")),
    Case("list_shelves", WHOLE, fixed()),
    Case("search_values", WHOLE, fixed(prefix="notes/", query=QUESTION)),
    Case("search_values, no query", CONSTANT, fixed(prefix="notes/")),
    Case("healthcheck", CONSTANT),
    Case("growth", CONSTANT, fixed()),
    Case("status", WHOLE, fixed()),
    Case("retention_plan", WHOLE, fixed()),
    Case("whoami", CONSTANT),
    Case("list_tokens", CONSTANT),
    Case("list_flags", CONSTANT),
    Case("verify", WHOLE),
    Case("export", WHOLE, lambda s: {"path": new_file(s)}),
    Case("export, one session", CONSTANT, lambda s: here(path=new_file(s), session=s.session)),
    Case("backup", WHOLE, lambda s: {"path": new_file(s)}),
    Case("restore", WHOLE, archive, target=lambda s: s.bench.memory(s.database)),
]

WRITES = [
    Case("add_messages", CONSTANT, lambda s: here(messages=turn(s))),
    Case("recall, after a write", CONSTANT, after_a_turn(query=QUESTION)),
    Case("briefing, after a write", CONSTANT, after_a_turn()),
    Case("build_index", CONSTANT, unembedded_turn),
    Case("import_history", CONSTANT, lambda s: here(paths=[str(s.transcript())])),
    Case("add_history", CONSTANT, laptops_line),
    Case("add_corrections", CONSTANT, laptops_note),
    Case("list_corrections", CONSTANT, lambda _: {"after": {PROJECT: 2**40}}),
    Case("remember", CONSTANT, lambda s: here(text=statement(s), type="Decision")),
    Case("retract", CONSTANT, lambda s: {"id": new_node(s), "reason": "Wrong"}),
    Case("kg_confirm_node", CONSTANT, lambda s: {"id": new_node(s, confidence=0.5)}),
    Case("kg_reinstate_node", CONSTANT, lambda s: {"id": retracted_node(s)}),
    Case("kg_undo_supersedence", CONSTANT, lambda s: {"id": replaced_node(s)}),
    Case("kg_begin_consolidation", CONSTANT, artifact),
    Case("kg_add_node_candidate", CONSTANT, lambda s: {"candidate": candidate(s, "third")}, consolidates=True),
    Case("kg_add_edge_candidate", CONSTANT, lambda _: {"candidate": EDGE}, consolidates=True),
    Case("kg_get_similar_nodes", CONSTANT, lambda _: {"candidate_id": "first"}, consolidates=True),
    Case("kg_propose_reconciliation", CONSTANT, consolidates=True),
    Case("kg_commit_consolidation", CONSTANT, consolidates=True),
    Case("kg_abort_consolidation", CONSTANT, consolidates=True),
    Case("pin_node", CONSTANT, lambda s: {"id": new_node(s)}),
    Case("review_node", CONSTANT, lambda s: {"id": new_node(s, confidence=0.5), "verdict": "accept"}),
    Case("reopen_conflict", CONSTANT, lambda s: {"id": s.memory.settle_conflict(new_conflict(s), "keep_new").id}),
    Case("settle_conflict", CONSTANT, lambda s: {"id": new_conflict(s), "resolution": "keep_both"}),
    Case("create_item", CONSTANT, lambda s: board(entity_type="card", title=s.unique("Card"), parents=[s.spec])),
    Case("edit_item", CONSTANT, lambda s: board(entity_id=s.spec, description=statement(s))),
    Case("link_item", CONSTANT, lambda s: board(entity_id=new_card(s), parent=s.spec)),
    Case("unlink_item", CONSTANT, lambda s: board(entity_id=new_card(s, parents=[s.spec]), parent=s.spec)),
    Case("archive_tree", CONSTANT, new_tree),
    Case("restore_tree", CONSTANT, archived_tree),
    Case("put_values", CONSTANT, lambda s: here(shelf="notes/1", values=[s.value()])),
    Case("take_values", CONSTANT, lambda s: here(shelf=new_shelf(s))),
    Case("end_turn", CONSTANT, lambda s: here(ended=[s.new_session()])),
    Case("close_session", CONSTANT, lambda s: here(session=s.new_session())),
    Case("rem_run", CONSTANT, lambda s: here(ended=[s.new_session()])),
    Case("rem_next_session", CONSTANT, after_a_turn()),
    Case("rem_submit", CONSTANT, submission),
    Case("kg_dead_letter_reprocess", CONSTANT, lambda s: {"dead_letter_ids": new_letter(s)}),
    Case("discard_dead_letters", CONSTANT, lambda s: {"dead_letter_ids": new_letter(s)}),
    Case("maintain", CONSTANT, lambda s: {"ended": [s.new_session()]}, maintained),
    Case("maintain, nothing due", CONSTANT, around=maintained),
    Case("push", CONSTANT, after_a_turn()),
    Case("kg_tick_run_now", WHOLE, fixed(force_full_rebuild=True)),
    Case("create_token", CONSTANT, lambda s: {"name": s.unique("token"), "role": "reader"}),
    Case("revoke_token", CONSTANT, lambda s: {"name": new_token(s)}),
    Case("rename_project", CONSTANT, lambda s: here(name=s.unique("renamed")), name_put_back),
    Case("merge_projects", CONSTANT, lambda s: {"project": new_project(s), "into": PROJECT}),
    # Erasing searches every text for copies, and rewrites what held them.
    Case("erase", WHOLE, lambda s: here(session=s.new_session())),
    Case("erase, a node", WHOLE, lambda s: here(node=new_node(s))),
    Case("erase, a text", WHOLE, lambda s: here(text=said_once(s))),
    Case("mask_history", WHOLE, fixed()),
    Case("join_team", CONSTANT, team_to_join, left_afterwards),
    Case("leave_team", CONSTANT, team_to_leave),
    Case("sync", CONSTANT, around=joined),
]

CASES = READS + WRITES
