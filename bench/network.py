"""Fitting one scorer to labelled lists of candidates."""

import numpy as np
from scipy.optimize import minimize

from bench.datasets import CHATS
from reverie.recall.scorer import PRIORS, Scorer

# Coding sessions are the main use.
SET_SHARES = {"work": 0.25, "coding": 0.2, "gists": 0.17, "cee": 0.05, "locomo": 0.17, "beam": 0.16}
UNITS = 8
DIRECT_PENALTY, NETWORK_PENALTY = 0.012, 0.006
STEPS = 50
# In coding sessions any one piece of evidence answers, so this share of the loss asks only for one.
ANY_EVIDENCE = 0.5


def fit_scorer(lists, networks=6):
    """`lists` are (set, signals, relevant). One small network varies much with its seed, so several are averaged."""
    problem = _Problem([entry for entry in lists if entry[2].any()])
    direct, hidden, biases, outputs = zip(*(problem.solve(seed) for seed in range(networks)), strict=True)
    return Scorer(
        problem.names,
        problem.means,
        np.mean(direct, axis=0) / problem.scales,
        np.hstack(hidden) / problem.scales[:, np.newaxis],
        np.concatenate(biases),
        np.concatenate(outputs) / networks,
    )


class _Problem:
    """The softmax loss of the relevant candidates of each list."""

    def __init__(self, lists):
        self.names = [name for name in lists[0][1] if name not in PRIORS]
        rows = np.concatenate(
            [np.array([signals[name] for name in self.names], np.float32).T for _, signals, _ in lists]
        )
        self.means, self.scales = rows.mean(axis=0), rows.std(axis=0) + 0.05
        self.rows = np.ascontiguousarray((rows - self.means) / self.scales)
        self.sizes = np.array([len(relevant) for *_, relevant in lists])
        self.starts = self.sizes.cumsum() - self.sizes
        sets = [name for name, *_ in lists]
        shares = np.array([SET_SHARES[name] / sets.count(name) for name in sets], np.float32)
        self.for_any = shares * np.array([0 if name in CHATS else ANY_EVIDENCE for name in sets], np.float32)
        self.for_all = shares - self.for_any
        self.wanted = np.concatenate([relevant / relevant.sum() for *_, relevant in lists]).astype(np.float32)
        count = len(self.names)
        self.bounds = np.cumsum([count, count * UNITS, UNITS])
        self.penalties = np.repeat(
            [DIRECT_PENALTY, NETWORK_PENALTY, 0, NETWORK_PENALTY], [count, count * UNITS, UNITS, UNITS]
        )

    def solve(self, seed):
        start = np.random.default_rng(seed).normal(0, 0.1, len(self.penalties)) * (self.penalties == NETWORK_PENALTY)
        return self.unpacked(minimize(self.loss, start, jac=True, method="L-BFGS-B", options={"maxiter": STEPS}).x)

    def unpacked(self, weights):
        direct, hidden, biases, outputs = np.split(weights.astype(np.float32), self.bounds)
        return direct, hidden.reshape(-1, UNITS), biases, outputs

    def loss(self, weights):
        direct, hidden, biases, outputs = self.unpacked(weights)
        units = np.tanh(self.rows @ hidden + biases)
        scores = self.rows @ direct + units @ outputs
        scores -= self.by_row(np.maximum.reduceat(scores, self.starts))
        logs = scores - self.by_row(np.log(np.add.reduceat(np.exp(scores), self.starts)))
        chances = np.exp(logs)
        right = chances * (self.wanted > 0)
        any_right = np.add.reduceat(right, self.starts) + 1e-12
        loss = -(self.by_row(self.for_all) * self.wanted) @ logs - self.for_any @ np.log(any_right)
        slope = self.by_row(self.for_all) * (chances - self.wanted)
        slope += self.by_row(self.for_any) * (chances - right / self.by_row(any_right))
        unit_slopes = slope[:, np.newaxis] * outputs * (1 - units**2)
        parts = [slope @ self.rows, (self.rows.T @ unit_slopes).ravel(), unit_slopes.sum(axis=0), slope @ units]
        return float(loss) + self.penalties @ weights**2, np.concatenate(parts) + 2 * self.penalties * weights

    def by_row(self, by_list):
        return by_list.repeat(self.sizes)
