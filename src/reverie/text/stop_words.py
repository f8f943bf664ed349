"""The English words that say nothing of a text's subject."""

from reverie.text.terms import stem

_WORDS = """
a about after again all also am an and any are as at be because been before being between both but by can can't cannot
could did didn't do does doesn't doing don't during each for from had has have having he her here hers him his how i
i'm i've if in into is isn't it its just me more most my no nor not of on once only or other our ours out over she
should so some such than that the their them then there these they this those through to too under until up us very
was wasn't we we're were what when where which while who whom why will with won't would you your
"""
STOP_WORDS = frozenset(map(stem, _WORDS.split()))  # They are stems.
