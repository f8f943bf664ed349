"""Splitting text into sentences."""

from reverie.text.lazy_patterns import lazy_pattern

_LONGEST_SENTENCE = 2000  # A bracket that is never closed must not make the rest of a long line slow to split.
_SENTENCE_END = lazy_pattern(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\betc)(?<!\.\.)[.!?][\"”)]? +(?=\S)|[。！？]+[”」]? *"
)


def sentences(text: str) -> list[str]:
    """A sentence ends with its line at the latest, and never within quotation marks, brackets or code."""
    found = []
    for line in text.splitlines():
        start = 0
        for end in _SENTENCE_END.finditer(line):
            if end.end() - start > _LONGEST_SENTENCE or is_balanced(line[start : end.end()]):
                found.append(line[start : end.end()].strip())
                start = end.end()
        found.append(line[start:].strip())
    return [sentence for sentence in found if sentence]


def is_balanced(text: str) -> bool:
    quotes_closed = text.count("`") % 2 == text.count('"') % 2 == 0
    return quotes_closed and text.count("(") <= text.count(")") and text.count("“") == text.count("”")
