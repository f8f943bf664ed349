"""Fitting one scorer to labelled lists of candidates."""

import numpy as np
from scipy.optimize import minimize

from bench.datasets import CHATS
from reverie.recall.scorer import PRIORS, Scorer

# Coding sessions are the main use.
SET_SHARES = {"work": 0.28, "coding": 0.24, "cee": 0.06, "written": 0.5, "locomo": 0.23, "beam": 0.19}
UNITS = 8
DIRECT_PENALTY, WORK_PENALTY, NETWORK_PENALTY = 0.03, 0.04, 0.008
STEPS = 35
# In coding sessions any one piece of evidence answers, so this share of the loss asks only for one.
ANY_EVIDENCE = 0.7


def fit_scorer(lists, networks=6):
    """`lists` are (set, signals, relevant). One small network varies much with its seed, so several are averaged."""
    problem = _Problem([entry for entry in lists if entry[2].any()])
    direct, at_work, hidden, biases, outputs = zip(*(problem.solve(seed) for seed in range(networks)), strict=True)
    return Scorer(
        problem.names,
        problem.means,
        np.mean(direct, axis=0) / problem.scales,
        np.mean(at_work, axis=0) / problem.scales,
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
        self.columns = np.ascontiguousarray(((rows - self.means) / self.scales).T)
        self.activity = rows[:, self.names.index("agent_activity")].copy()
        self.sizes = np.array([len(relevant) for *_, relevant in lists])
        self.starts = self.sizes.cumsum() - self.sizes
        sets = [name for name, *_ in lists]
        shares = np.array([SET_SHARES[name] / sets.count(name) for name in sets], np.float32)
        self.for_any = shares * np.array([0 if name in CHATS else ANY_EVIDENCE for name in sets], np.float32)
        self.for_all = shares - self.for_any
        self.wanted = np.concatenate([relevant / relevant.sum() for *_, relevant in lists]).astype(np.float32)
        count = len(self.names)
        sizes = [count, count, count * UNITS, UNITS, UNITS]
        self.bounds = np.cumsum(sizes[:-1])
        self.penalties = np.repeat([DIRECT_PENALTY, WORK_PENALTY, NETWORK_PENALTY, 0, NETWORK_PENALTY], sizes)
        self.in_network = np.repeat([False, False, True, False, True], sizes)

    def solve(self, seed):
        start = np.random.default_rng(seed).normal(0, 0.1, len(self.penalties)) * self.in_network
        return self.unpacked(minimize(self.loss, start, jac=True, method="L-BFGS-B", options={"maxiter": STEPS}).x)

    def unpacked(self, weights):
        direct, at_work, hidden, biases, outputs = np.split(weights.astype(np.float32), self.bounds)
        return direct, at_work, hidden.reshape(-1, UNITS), biases, outputs

    def loss(self, weights):
        direct, at_work, hidden, biases, outputs = self.unpacked(weights)
        # Reading the signals is most of the cost, so all the weights go through them together.
        sums = np.vstack([direct, at_work, hidden.T]) @ self.columns
        units = np.tanh(sums[2:] + biases[:, np.newaxis])
        scores = sums[0] + sums[1] * self.activity + outputs @ units
        scores -= self.by_row(np.maximum.reduceat(scores, self.starts))
        logs = scores - self.by_row(np.log(np.add.reduceat(np.exp(scores), self.starts)))
        chances = np.exp(logs)
        right = chances * (self.wanted > 0)
        any_right = np.add.reduceat(right, self.starts) + 1e-12
        loss = -(self.by_row(self.for_all) * self.wanted) @ logs - self.for_any @ np.log(any_right)
        slope = self.by_row(self.for_all) * (chances - self.wanted)
        slope += self.by_row(self.for_any) * (chances - right / self.by_row(any_right))
        unit_slopes = slope * outputs[:, np.newaxis] * (1 - units**2)
        slopes = np.vstack([slope, slope * self.activity, unit_slopes]) @ self.columns.T
        parts = [slopes[0], slopes[1], slopes[2:].T.ravel(), unit_slopes.sum(axis=1), units @ slope]
        return float(loss) + self.penalties @ weights**2, np.concatenate(parts) + 2 * self.penalties * weights

    def by_row(self, by_list):
        return by_list.repeat(self.sizes)
