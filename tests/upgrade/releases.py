"""Standing in for a later release."""

from msgspec.structs import replace

from reverie.rem import progress, rules
from reverie.sources import registry
from reverie.sources.formats.claude_code import ClaudeCode, ClaudeParser


def newer_parser(monkeypatch, change):
    """`change` alters each entry that Claude Code's parser gives."""
    parse = ClaudeParser.parse

    def mended(parser, record):
        entry = parse(parser, record)
        change(entry)
        return entry

    monkeypatch.setattr(ClaudeParser, "parse", mended)
    monkeypatch.setattr(ClaudeCode, "version", ClaudeCode.version + 1)


def newer_rules(monkeypatch, change, by=1):
    """`change` gives the new fields of each proposal, or None to drop it."""
    propose = rules.propose

    def changed(*arguments):
        return [replace(one, **fields) for one in propose(*arguments) if (fields := change(one)) is not None]

    monkeypatch.setattr(rules, "propose", changed)
    monkeypatch.setattr("reverie.rem.policies.RULES_VERSION", progress.RULES_VERSION + by)


def parse_everything_again(monkeypatch, memory):
    monkeypatch.setattr(registry, "SHARED_VERSION", registry.SHARED_VERSION + 1)
    assert memory.status().outdated > 0
    assert memory.maintain().ok and memory.status().outdated == 0
