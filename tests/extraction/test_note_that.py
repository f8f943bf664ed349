"""The "that" of "note that" may open a statement, or may point at something said before."""

from tests.rem.talk import NO_VECTORS, digest, say, statements

POINTING = [
    "OK, go with B. Note that in the code and fix the stale docstring.",
    "Note that in the changelog, and make sure the wheels are built.",
    "Note that down somewhere for the release.",
    "Note that as a known limit of the parser.",
    "Note that limitation in the install guide.",
    "Remember that for the next migration.",
    "Remember that when you write the invoice exporter.",
    "Remember that, and rename the billing module.",
    "Remember this for the billing rewrite.",
]
STATING = {
    "Note that the sandbox has no network.": "The sandbox has no network.",
    "Note that in production the cache is shared.": "In production the cache is shared.",
    "Note that logging in staging is sampled.": "Logging in staging is sampled.",
    "Remember that on Sundays the backup job locks orders.": "On Sundays the backup job locks orders.",
    "Remember that for refunds, we bill in euros.": "For refunds, we bill in euros.",
    "Remember that in billing, prices include tax.": "In billing, prices include tax.",
    "Remember that before a release you need to sign tags.": "Before a release you need to sign tags.",
    "Remember that pushing to main triggers a deploy.": "Pushing to main triggers a deploy.",
    "Remember that code in vendor/ belongs to upstream.": "Code in vendor/ belongs to upstream.",
    "Remember that on Fridays nobody deploys.": "On Fridays nobody deploys.",
    "Remember that invoices and refunds share a sequence.": "Invoices and refunds share a sequence.",
    "Remember this: invoices are numbered per year.": "Invoices are numbered per year.",
}


def test_only_a_statement_is_noted(open_memory):
    memory = open_memory("sqlite", NO_VECTORS)
    say(memory, "s1", *POINTING, *STATING)
    digest(memory)
    assert set(statements(memory)) == set(STATING.values())
