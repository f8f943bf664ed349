"""The fitted part of ranking: a weighted sum of the signals, plus a small network for how they bear on each other.

Where an agent works with tools, the sum has other weights than in a chat. There the agent holds most answers, for one,
and a late word on a subject is worth more than the first.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from reverie.recall.signals import Signals

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
# These weights are not fitted, since the development sets have no questions about tool calls, and no look-ups.
PRIORS = {"tool": -2.0, "exact": 8.0, "boost": 1.0, "reading": 1.0}


class Scorer(NamedTuple):
    names: list[str]
    means: NDArray[np.float32]
    direct: NDArray[np.float32]  # It has a weight for each signal.
    at_work: NDArray[np.float32]  # These are added to `direct`, as far as the candidate's session used tools.
    hidden: NDArray[np.float32]  # It has a row for each signal, and a column for each unit of the network.
    biases: NDArray[np.float32]
    outputs: NDArray[np.float32]

    def scores(self, signals: Signals) -> NDArray[np.float64]:
        values = self._centred(signals)
        weighed = values @ self.direct + values @ self.at_work * signals["agent_activity"]
        fitted = weighed + np.tanh(values @ self.hidden + self.biases) @ self.outputs
        return fitted + sum(PRIORS[name] * signals[name].astype(np.float64) for name in PRIORS if name in signals)

    def reasons(self, signals: Signals, indexes: Sequence[int]) -> Iterator[dict[str, float]]:
        """How much of each candidate's score it would lose with each signal at the mean of all the candidates."""
        table = np.array(list(signals.values()), np.float64)
        means = [values.mean() for values in signals.values()]
        for index in indexes:
            trials = np.repeat(table[:, [index]], len(signals) + 1, axis=1)
            np.fill_diagonal(trials, means)
            *without, whole = self.scores(dict(zip(signals, trials, strict=True))).tolist()
            yield {name: round(whole - score, 2) for name, score in zip(signals, without, strict=True)}

    def _centred(self, signals: Signals) -> NDArray[np.float32]:
        return np.array([signals[name] for name in self.names], np.float32).T - self.means


@cache
def fitted_scorers() -> dict[str, Scorer]:
    stored = msgspec.json.decode(WEIGHTS_FILE.read_bytes())
    return {
        name: Scorer(fields["names"], *(np.array(fields[field], np.float32) for field in Scorer._fields[1:]))
        for name, fields in stored.items()
    }
