"""A model made of files: the product's prompts are written to a folder, and the answers are read from it."""

from datetime import timedelta
from unittest import mock

from bench.knowledge import patterns, sets
from reverie import Memory
from reverie.rem.llm import calls
from reverie.rem.llm.providers.replies import Reply, UnavailableError
from reverie.rem.llm.reader import Reader
from reverie.rem.llm.tidying import ACTION
from tests.support.inspection import Clock

CONFIG = '[llm]\nmodel = "files"\ndaily_token_budget = 1_000_000_000\ndaily_call_budget = 1_000_000\n'

_MOST_PRINTED = 28_000


class FileModel:
    """It stands where a provider does. A prompt without an answer waits, as it would in an outage."""

    model, overhead_tokens = "files", 0

    def __init__(self, folder):
        self.folder = folder
        self.answered, self.waiting = {}, {}

    def ask(self, prompt):
        answer = self.folder / "answers" / f"{prompt.subject}.json"
        if not answer.exists():
            self.waiting[prompt.subject] = prompt
            raise UnavailableError("outage", "The prompt has no answer yet.")
        self.answered[prompt.subject] = prompt
        return Reply(answer.read_text(encoding="utf-8"), None)

    def close(self):
        pass

    def digest(self, memory, name, bench):
        """Read and tidy each of a set's projects, for as far as the answers go."""
        context = memory.context
        with mock.patch.object(calls, "connect", lambda *_: self):
            for project in sets.cases(bench, name) if name in sets.MINDS else [name]:
                for _ in range(2):  # An answer that is not JSON gets a second try.
                    context.clock.advance(minutes=11)
                    if memory.rem_run(project=project).ok:
                        break
            if name not in sets.MINDS and not self.waiting and ACTION not in self.answered:
                with context.store.read() as connection:
                    found = context.existing(connection, name)
                with Reader(context.store, context.views, context.config, memory.home, context.now) as reader:
                    reader.tidy(found.id, context.config.llm.provider)


def prepare(bench, name, folder):
    """Make the folder that an answerer works in. It holds no label."""
    for part in ("prompts", "answers", "store"):
        (folder / part).mkdir(parents=True)
    (folder / "set").write_text(name)
    (folder / "store/reverie.toml").write_text(CONFIG)
    with Memory(folder / "store", clock=Clock(patterns.TODAY)) as memory:
        _fill(bench, memory, name)


def ask(bench, folder):
    """Take in the answers so far, and write and print the prompts that come next."""
    model, given = FileModel(folder), len(list((folder / "answers").iterdir()))
    with Memory(folder / "store", clock=Clock(patterns.TODAY + timedelta(hours=given))) as memory:
        model.digest(memory, (folder / "set").read_text(), bench)
        left = memory.status(all_projects=True).undigested
    told, printed = folder / "prompts/instructions.txt", 0
    for subject, prompt in model.waiting.items():
        (folder / "prompts" / f"{subject}.txt").write_text(
            f"{prompt.instructions}\n\n{prompt.text}\n", encoding="utf-8"
        )
        if not given or not told.exists() or told.read_text(encoding="utf-8") != prompt.instructions:
            told.write_text(prompt.instructions, encoding="utf-8")
            print(f"=== The instructions for this prompt and those that follow\n{prompt.instructions}\n")
            given, printed = 1, len(prompt.instructions)
        if printed + len(prompt.text) <= _MOST_PRINTED or subject == next(iter(model.waiting)):
            print(f"=== Answer this in answers/{subject}.json\n{prompt.text}\n")
            printed += len(prompt.text) + 100
    print(f"{left} sessions are left." if model.waiting else "Done: every prompt is answered.")


def replayed(bench, folder):
    """A new store that today's code has digested with a folder's answers, and the model that gave them."""
    name, model = (folder / "set").read_text(), FileModel(folder)
    memory = bench.memory("sqlite", CONFIG, Clock(patterns.TODAY))
    _fill(bench, memory, name)
    model.digest(memory, name, bench)
    if name in sets.MINDS:
        sets.import_idle_talk(bench, memory, name)
        memory.build_index()
    return name, memory, model


def _fill(bench, memory, name):
    (sets.import_cases if name in sets.MINDS else sets.import_repository)(bench, memory, name)
