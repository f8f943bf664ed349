"""What wording says about a sentence, whoever speaks it."""

import re

from reverie.text.stop_words import STOP_WORDS
from reverie.text.terms import stem
from reverie.text.wording import cue

HEDGE = cue(
    r"I (?:think|guess|suspect|bet|believe|assume|reckon)|maybe|perhaps|probably|possibly|apparently|presumably"
    r"|my (?:guess|hunch)|not sure|likely|might|may be|could be|seems?|appears? to"
)
REASON = cue(
    r"because|since(?! (?:the (?:last|initial|first)|then|\d))|otherwise|due to|so that(?!')|to (?:avoid|prevent)"
    r"|as (?:it|they)|which means"
)
INSTRUCTION = cue(
    r"must|should|always|never|required? to|need to|ha(?:ve|s) to|make sure|do not|don't|from now on|agents?"
    r"|assistants?"
)

_FILLER = re.compile(
    r"(?:(?:yes|yeah|yep|yup|no|nope|right|well|hmm+|oh|ah|great|good(?: catch| point)?|thanks|understood|done|fixed"
    r"|found it|got it|exactly|sure|perfect|hi|hello|hey|note|important|reminder|heads up|rule|however|first|finally"
    r"|honestly|one more thing|in other words|(?:the |short )?answer) ?(?:[,:!—–]|- )+ *"
    r"|(?:ok(?:ay)?|btw|fyi|so|and|but|also|actually|anyway|please|not sure,? but)(?:[,:!]| [—–-])? +)+",
    re.IGNORECASE,
)
_WORD = re.compile(r"[A-Z]?[a-z]+'[a-z]{1,2}\b|[A-Z]?[a-z]{2,}|[A-Z][a-z]|[A-Z]{2,}(?![a-z])|[^\W\d_a-zA-Z]{2,}")
_NAME = re.compile(
    r"`([\w./-]{3,60})(?:\(\))?`|(?<![\w`./-])([\w/-]{1,60}\.(?:py|go|rs|tsx?|jsx?|md|json|toml|ya?ml|sh|sql|rb"
    r"|java)\b)"
    r"|(?<=[a-z,] )([A-Z][A-Za-z0-9]{2,30})\b(?![-.']\w)"
)
_MOST_NAMES = 5


def without_filler(sentence: str) -> str:
    filler = _FILLER.match(sentence)
    return sentence[filler.end() :] if filler else sentence


def finished(text: str) -> str:
    """As a sentence: with a capital, unless it opens with a name, and a full stop."""
    text = text.strip().rstrip(":;,!")
    opening = text.partition(" ")[0]
    if opening.replace("'", "").rstrip(",").isalpha() and opening.islower():
        text = text[0].upper() + text[1:]
    return text if text.endswith((".", '."', "?", "。", "！")) else f"{text}."


def topic(text: str) -> frozenset[str]:
    """The stems of the words that carry meaning."""
    return frozenset(map(stem, _WORD.findall(text))) - STOP_WORDS


def share(part: frozenset[str], whole: frozenset[str]) -> float:
    return len(part & whole) / len(part) if part else 0.0


def names(text: str) -> tuple[str, ...]:
    found = (quoted or file or proper for quoted, file, proper in _NAME.findall(text))
    return tuple(dict.fromkeys(name for name in found if any(map(str.isalpha, name))))[:_MOST_NAMES]
