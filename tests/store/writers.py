"""Processes that write to one store at once."""

from contextlib import suppress

from reverie import Memory
from tests.faults.victim import processes


class Writer:
    def __init__(self, memory, name, count):
        self._words, sender = processes().Pipe(duplex=False)
        self.process = processes().Process(
            target=_write, args=(memory.home, memory.context.store.url, name, count, sender), daemon=True
        )
        self.process.start()
        sender.close()

    def next_word(self):
        """The next word that it has stored."""
        return self._words.recv()

    def remaining_words(self):
        """Returns once the process has ended."""
        words = []
        with self._words, suppress(EOFError, BrokenPipeError):
            while True:
                words.append(self.next_word())
        self.process.join()
        return words


def _write(home, url, name, count, words):
    with Memory(home, url) as memory:
        for number in range(count):
            word = f"w{name}x{number}"
            memory.add_messages([{"project": f"p{number % 2}", "session": "shared", "id": word, "text": word}])
            memory.remember(f"Noted n{word}", project=f"p{number % 2}")
            words.send(word)
