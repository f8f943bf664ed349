"""Killing a workload at seeded moments, and holding what is left against an undisturbed run."""

import shutil
from collections import Counter
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from random import Random

from reverie import Memory
from tests.faults import victim
from tests.faults.state import facts
from tests.faults.victim import Aim, Site
from tests.faults.workloads import NO_MODEL, WORKLOADS
from tests.support.inspection import Clock, every_byte, row_counts
from tests.support.receiver import Receiver

KILLS_PER_STORE = 2  # The second one hits the recovery from the first.
_PAST_A_LEASE = timedelta(minutes=6)


class KillSeries(ExitStack):
    """One workload on one database. `tally` counts the kills, by where they landed."""

    def __init__(self, kind, folder, postgres=None):
        super().__init__()
        self.kind, self.workload, self.folder, self.postgres = kind, WORKLOADS[kind], folder, postgres
        self.tally = Counter()

    def __enter__(self):
        self.receiver = self.enter_context(Receiver())
        self.template = self.postgres and self.postgres.create_database()
        if self.postgres:
            self.callback(self.postgres.drop_database, self.template)
        home, clock = self.folder / "template", Clock()
        home.mkdir()
        config = self.workload.config.format(endpoint=self.receiver.endpoint)
        (home / "reverie.toml").write_text(NO_MODEL + config, encoding="utf-8")
        with Memory(home, self.postgres and self.postgres.url(self.template), clock) as memory:
            self.calls = self.workload.prepare(memory, self.folder)
        self.now = clock.now
        self._run_undisturbed()
        return self

    def kill(self, times, seed=0):
        """Goes on until that many kills have landed before the last answer. Raises if anything is lost."""
        while (left := times - self.tally["mid-operation"]) > 0:
            trial = f"{self.kind} {seed} {self.tally['stores']}"
            try:
                self._trial(Random(trial), min(left, KILLS_PER_STORE))
            except Exception as error:
                error.add_note(f"The trial was {trial!r}.")
                raise
            self.tally["stores"] += 1
        return self.tally

    def _run_undisturbed(self):
        self.states = []  # Before each call, and after the last.
        with self._copy() as site:  # Reading migrates a store, and those steps must be left for the victim to take.
            self._note_state(site)
        with self._copy() as site:
            self.steps = victim.run(site, self.now, self.calls, after_each=lambda: self._note_state(site)).steps
            self.end = self._end_state(site, self.now)
        assert self.states[0] != self.states[-1] or self.end["received"], "The workload does nothing."

    def _note_state(self, site):
        with site.open(self.now) as memory:
            self.states.append(facts(memory))

    def _trial(self, random, kills):
        done, steps, now = 0, self.steps, self.now
        with self._copy() as site:
            for _ in range(kills):
                aim = _aim(random, steps, self.workload.longest_delay)
                outcome = victim.run(site, now, self.calls[done:], aim)
                done += outcome.answers
                if outcome.killed:
                    self.tally["kills"] += 1
                    self.tally["mid-operation"] += done < len(self.calls)
                    done = self._check_remains(site, now, done)
                steps, now = steps[aim.step :], now + _PAST_A_LEASE
                if done == len(self.calls):
                    break
            else:
                assert not victim.run(site, now, self.calls[done:]).killed
            end = self._end_state(site, now)
        for part, expected in self.end.items():
            assert end[part] == expected, f"{part}: {_difference(end[part], expected)}"

    def _check_remains(self, site, now, answered):
        """Returns the number of the call to go on from."""
        before, after = self.states[answered], self.states[min(answered + 1, len(self.calls))]
        with site.open(now) as memory:
            left = facts(memory)
            assert (problems := memory.verify().problems) == [], problems
        assert before & after <= left, f"lost: {(before & after) - left}"
        if self.workload.atomic:
            assert left in (before, after), f"half done: {_difference(left, before)}"
        self.tally["took effect unanswered"] += left != before
        return answered + (left != before and not self.workload.repeatable)

    def _end_state(self, site, now):
        with site.open(now) as memory:
            assert (problems := memory.verify().problems) == [], problems
            stored = every_byte(memory) if self.workload.gone else b""
            assert [text for text in self.workload.gone if text.encode() in stored] == []
            return {
                "facts": facts(memory),
                "rows": set(row_counts(memory).items()),
                "recalled": {(hit.kind, hit.text) for hit in memory.recall("service zebrawood prices", limit=99).hits},
                "received": self._received(),
            }

    def _received(self):
        """Delivery is at least once, so a record may come twice, but then it must be the same record."""
        receiver = self.receiver
        for requests in receiver.taken.values():
            requests[:] = [request for request in requests if request.ByteSize()]  # Killed before the body.
        scopes = [request.resource_logs[0].scope_logs[0] for request in receiver.taken["logs"]]
        logs = {record.body.string_value for scope in scopes for record in scope.log_records}
        return logs | {
            repr(point) for name in {one.name for one in receiver.metrics()} for point in receiver.points(name)
        }

    @contextmanager
    def _copy(self):
        home = shutil.copytree(self.folder / "template", self.folder / "home")
        database = self.postgres and self.postgres.create_database(self.template)
        for requests in self.receiver.taken.values():
            requests.clear()
        try:
            yield Site(home, database and self.postgres.url(database))
        finally:
            shutil.rmtree(home)
            if database:
                self.postgres.drop_database(database)


def _aim(random, steps, longest_delay):
    """Half of the kills go to the moments around a commit, which are few and matter most."""
    commits = [number for number, step in enumerate(steps) if step == "commit"]
    step = random.choice(commits) if commits and random.random() < 0.5 else random.randrange(len(steps))
    return Aim(step, random.uniform(0, longest_delay))


def _difference(found, expected):
    return f"missing {expected - found}, surplus {found - expected}"
