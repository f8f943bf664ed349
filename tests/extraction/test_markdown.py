"""The patterns read a message's own prose, whatever Markdown surrounds it."""

import pytest

RULE = "Never commit `*.test.*` files under src/**/gen."


def drawn(memory, message):
    return [sentence.text for sentence in memory.rem_explain(message).sentences if sentence.text]


@pytest.mark.parametrize(
    "message",
    [
        f"- {RULE}",
        f"Two things\n4. {RULE}",
        f"1. Tidy up\n   * {RULE}",
        f"- [ ] {RULE}",
        f"> Shall I commit them?\n{RULE}",
        f"````\n```\nAlways push to main.\n```\n````\n{RULE}",
        f"| a | b |\n|---|---|\n| Always push to main. | 2 |\n{RULE}",
        f"~~~\r\nAlways push to main.\r\n~~~\r\n{RULE}",
    ],
)
def test_a_rule_is_kept_as_it_was_typed(local_memory, message):
    assert drawn(local_memory, message) == [RULE]


@pytest.mark.parametrize(
    "message",
    [
        f"> {RULE}",
        f"- > {RULE}",
        f"+ {RULE}",
        f"```\n{RULE}",
        f"````md\n```\n{RULE}\n```\n````",
        f"1. Tidy up\n   ```\n{RULE}\n```",
        f"Rule | Since\n--- | ---\n{RULE} | May",
    ],
)
def test_code_quotations_and_tables_give_none(local_memory, message):
    assert drawn(local_memory, message) == []
