"""Each operation as a method, for type checkers. scripts/reference.py writes this file."""

from reverie.operations.board.items import (
    archive_tree,
    create_item,
    edit_item,
    get_item,
    link_item,
    list_items,
    restore_tree,
    show_tree,
    unlink_item,
)
from reverie.operations.context import Context
from reverie.operations.dispatcher import method
from reverie.operations.graph.browser import kg_browse_nodes
from reverie.operations.graph.conflicts import list_conflicts, reopen_conflict, settle_conflict
from reverie.operations.graph.consolidations import (
    kg_abort_consolidation,
    kg_add_edge_candidate,
    kg_add_node_candidate,
    kg_begin_consolidation,
    kg_commit_consolidation,
    kg_get_similar_nodes,
    kg_propose_reconciliation,
)
from reverie.operations.graph.cypher import kg_query_cypher
from reverie.operations.graph.ledger import kg_list_commits, kg_schema_info, kg_tick_run_now
from reverie.operations.graph.nodes import (
    kg_explain_constraint,
    kg_find_contradictions,
    kg_get_neighbourhood,
    kg_get_node,
    kg_get_related_context,
    kg_get_supersedence_chain,
    kg_list_alternatives,
    kg_list_nodes,
)
from reverie.operations.graph.review import list_review, pin_node, review_node
from reverie.operations.graph.search import (
    kg_find_similar_decisions,
    kg_get_decision_history,
    kg_get_learning_from_bugs,
    kg_query_global,
    kg_query_natural,
)
from reverie.operations.memory.authors import find_authors, why
from reverie.operations.memory.briefings import briefing
from reverie.operations.memory.imports import add_messages, import_history
from reverie.operations.memory.notes import kg_confirm_node, kg_reinstate_node, kg_undo_supersedence, remember, retract
from reverie.operations.memory.occurrences import find_in_session
from reverie.operations.memory.projects import list_projects, merge_projects, rename_project
from reverie.operations.memory.search import build_index, recall
from reverie.operations.memory.sessions import list_sessions, session_document, session_files, show_session
from reverie.operations.memory.usage import daily_usage, usage
from reverie.operations.memory.values import get_values, list_shelves, put_values, search_values, take_values
from reverie.operations.memory.work import handoff, list_branches, timeline
from reverie.operations.team.corrections import add_corrections, list_corrections
from reverie.operations.team.membership import add_history, join_team, leave_team, match_project, sync
from reverie.operations.team.tokens import create_token, list_flags, list_tokens, revoke_token, whoami
from reverie.operations.upkeep.backups import backup, export, restore
from reverie.operations.upkeep.dead_letters import discard_dead_letters, kg_dead_letter_list, kg_dead_letter_reprocess
from reverie.operations.upkeep.digestion import close_session, end_turn, rem_next_session, rem_run, rem_submit
from reverie.operations.upkeep.erasure import erase, list_imports, mask_history
from reverie.operations.upkeep.explanations import rem_explain
from reverie.operations.upkeep.health import growth, healthcheck, status
from reverie.operations.upkeep.maintenance import maintain
from reverie.operations.upkeep.repository import code_answers, code_questions
from reverie.operations.upkeep.retention import push, retention_plan
from reverie.operations.upkeep.runs import get_rem_pipeline_state, list_gaps, list_rem_runs
from reverie.operations.upkeep.settings import check_settings
from reverie.operations.upkeep.verification import verify


class Methods:
    context: Context

    archive_tree = method(archive_tree)
    create_item = method(create_item)
    edit_item = method(edit_item)
    get_item = method(get_item)
    link_item = method(link_item)
    list_items = method(list_items)
    restore_tree = method(restore_tree)
    show_tree = method(show_tree)
    unlink_item = method(unlink_item)
    kg_browse_nodes = method(kg_browse_nodes)
    list_conflicts = method(list_conflicts)
    reopen_conflict = method(reopen_conflict)
    settle_conflict = method(settle_conflict)
    kg_abort_consolidation = method(kg_abort_consolidation)
    kg_add_edge_candidate = method(kg_add_edge_candidate)
    kg_add_node_candidate = method(kg_add_node_candidate)
    kg_begin_consolidation = method(kg_begin_consolidation)
    kg_commit_consolidation = method(kg_commit_consolidation)
    kg_get_similar_nodes = method(kg_get_similar_nodes)
    kg_propose_reconciliation = method(kg_propose_reconciliation)
    kg_query_cypher = method(kg_query_cypher)
    kg_list_commits = method(kg_list_commits)
    kg_schema_info = method(kg_schema_info)
    kg_tick_run_now = method(kg_tick_run_now)
    kg_explain_constraint = method(kg_explain_constraint)
    kg_find_contradictions = method(kg_find_contradictions)
    kg_get_neighbourhood = method(kg_get_neighbourhood)
    kg_get_node = method(kg_get_node)
    kg_get_related_context = method(kg_get_related_context)
    kg_get_supersedence_chain = method(kg_get_supersedence_chain)
    kg_list_alternatives = method(kg_list_alternatives)
    kg_list_nodes = method(kg_list_nodes)
    list_review = method(list_review)
    pin_node = method(pin_node)
    review_node = method(review_node)
    kg_find_similar_decisions = method(kg_find_similar_decisions)
    kg_get_decision_history = method(kg_get_decision_history)
    kg_get_learning_from_bugs = method(kg_get_learning_from_bugs)
    kg_query_global = method(kg_query_global)
    kg_query_natural = method(kg_query_natural)
    find_authors = method(find_authors)
    why = method(why)
    briefing = method(briefing)
    add_messages = method(add_messages)
    import_history = method(import_history)
    kg_confirm_node = method(kg_confirm_node)
    kg_reinstate_node = method(kg_reinstate_node)
    kg_undo_supersedence = method(kg_undo_supersedence)
    remember = method(remember)
    retract = method(retract)
    find_in_session = method(find_in_session)
    list_projects = method(list_projects)
    merge_projects = method(merge_projects)
    rename_project = method(rename_project)
    build_index = method(build_index)
    recall = method(recall)
    list_sessions = method(list_sessions)
    session_document = method(session_document)
    session_files = method(session_files)
    show_session = method(show_session)
    daily_usage = method(daily_usage)
    usage = method(usage)
    get_values = method(get_values)
    list_shelves = method(list_shelves)
    put_values = method(put_values)
    search_values = method(search_values)
    take_values = method(take_values)
    handoff = method(handoff)
    list_branches = method(list_branches)
    timeline = method(timeline)
    add_corrections = method(add_corrections)
    list_corrections = method(list_corrections)
    add_history = method(add_history)
    join_team = method(join_team)
    leave_team = method(leave_team)
    match_project = method(match_project)
    sync = method(sync)
    create_token = method(create_token)
    list_flags = method(list_flags)
    list_tokens = method(list_tokens)
    revoke_token = method(revoke_token)
    whoami = method(whoami)
    backup = method(backup)
    export = method(export)
    restore = method(restore)
    discard_dead_letters = method(discard_dead_letters)
    kg_dead_letter_list = method(kg_dead_letter_list)
    kg_dead_letter_reprocess = method(kg_dead_letter_reprocess)
    close_session = method(close_session)
    end_turn = method(end_turn)
    rem_next_session = method(rem_next_session)
    rem_run = method(rem_run)
    rem_submit = method(rem_submit)
    erase = method(erase)
    list_imports = method(list_imports)
    mask_history = method(mask_history)
    rem_explain = method(rem_explain)
    growth = method(growth)
    healthcheck = method(healthcheck)
    status = method(status)
    maintain = method(maintain)
    code_answers = method(code_answers)
    code_questions = method(code_questions)
    push = method(push)
    retention_plan = method(retention_plan)
    get_rem_pipeline_state = method(get_rem_pipeline_state)
    list_gaps = method(list_gaps)
    list_rem_runs = method(list_rem_runs)
    check_settings = method(check_settings)
    verify = method(verify)
