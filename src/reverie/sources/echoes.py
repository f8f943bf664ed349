"""Records in which an agent repeats what was said elsewhere in its session. A private span has to reach them."""

from reverie.text.lazy_patterns import lazy_pattern

_PROMPT_COPY = lazy_pattern(
    rb'"type": ?"(?:queue-operation|last-prompt|user_message|UserMessage|user\.message)"|"role": ?"user"'
)
_TOOL_OUTPUT = lazy_pattern(rb'"type": ?"(?:tool_result|progress)"')
_QUEUED = lazy_pattern(rb'"operation": ?"enqueue"')
_RETELLING = lazy_pattern(
    rb'"(?:isCompactSummary|summary)": ?true|"(?:mode|agent)": ?"compaction"|"agentId": ?"a?compact'
    rb'|"(?:sub)?type": ?"(?:summary|ai-title|away_summary|compacted|compaction|api-request-blob'
    rb'|session\.compaction_complete|thread_name_updated|last-prompt|file-history-snapshot)"'
    rb"|<state_snapshot>|This session is being continued from a previous conversation"
    rb"|Another language model started to solve this problem"
)
_COMPANION = lazy_pattern(rb'\{"type":"companion-file","name":"(?:[^"]*/)?(?:agent-)?([^"/.]*)')


def copies_prompt(record: bytes) -> bool:
    """For a record that gave no event: whether it holds a prompt, as a queue, a mirror or a child's history does."""
    return _PROMPT_COPY.search(record) is not None and _TOOL_OUTPUT.search(record) is None


def is_queued_prompt(record: bytes) -> bool:
    return _QUEUED.search(record) is not None


def is_retelling(record: bytes) -> bool:
    """Whether it may tell of anything said before it: a summary, a title, a request or the files edited so far."""
    return _RETELLING.search(record) is not None


def companion_name(record: bytes) -> bytes | None:
    """For a file from beside a transcript, what the transcript calls it."""
    named = _COMPANION.match(record)
    return named[1] if named else None
