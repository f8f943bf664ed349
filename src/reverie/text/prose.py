"""A message's sentences, as they were written. Only the marks of lists and of bold go, and lone placeholders."""

from itertools import groupby

from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.markdown import Line, read_lines, without_bold, without_code_blocks
from reverie.text.sentences import sentences

LONGEST_MESSAGE = 20_000
PLACEHOLDER = r"\[(?:private|erased|masked [\w-]+)\]"  # What Reverie leaves where it took text out.

_LONGEST_LINE = 2_000
# Prompts of a shell, diffs, logs and data are often pasted without a fence.
_PASTED = lazy_pattern(rf"(?!{PLACEHOLDER})\[|[|>$<+{{}}]|@@|//|\d\d:\d\d|\d{{4}}-\d\d-\d\d")
# In "[private] never run the tests" the placeholder is the subject, so only a capital shows a new sentence.
_BETWEEN_SENTENCES = lazy_pattern(rf"(?m)(^[ \t]*(?:[-*] +)?|[.!?] +|[。！？] *)(?:{PLACEHOLDER} *+)++(?=[A-Z]|$)")

Paragraph = tuple[str, ...]


def without_code(text: str) -> str:
    """Each block of code becomes an empty quotation, which still shows that something was marked off there.

    Placeholders between sentences go first, so that what follows one is judged by its own opening, as a paste too.
    """
    return without_code_blocks(_BETWEEN_SENTENCES.sub(r"\1", text[:LONGEST_MESSAGE]), "\n>\n")


def paragraphs(text: str) -> tuple[Paragraph, ...]:
    """Code blocks, headings, tables and quoted lines are left out."""
    found = []
    for _, lines in groupby(read_lines(without_code(text)), key=lambda line: bool(line.written)):
        found.append(tuple(sentence for line in lines for sentence in _sentences_of(line)))
    return tuple(filter(None, found))


def _sentences_of(line: Line) -> list[str]:
    is_added_in_diff = line.written.lstrip().startswith("+")  # Markdown would take it for an item of a list.
    if line.kind != "prose" or is_added_in_diff or len(line.text) > _LONGEST_LINE or _PASTED.match(line.text):
        return []
    return sentences(without_bold(line.text))
