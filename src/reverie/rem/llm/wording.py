"""Comparing the wording of texts of any length."""

from reverie.text.wording import Terms, subject_of


def words(*texts: str) -> Terms:
    """The terms that say what some texts are about. They are looked up by word, so that no long text is cached."""
    return frozenset().union(*map(subject_of, {run for text in texts for run in text.split()}))
