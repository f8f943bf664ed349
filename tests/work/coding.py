"""Invented sessions that work on code."""

from datetime import timedelta

from reverie.interfaces.working_folder import caller_in
from tests.support.transcripts import START, Claude

MISSING_TABLE = "sqlite3.OperationalError: no such table: cart_lines"
CART = "def total(lines):\n    cents = sum(line.cents for line in lines)\n    return round_half_even(cents)\n"


class Coding(Claude):
    def __init__(self, session, folder, branch="main", day=0, **shared):
        super().__init__(session, folder, START + timedelta(days=day), gitBranch=branch, **shared)

    def create(self, path, content, failed=False):
        return self.tool("Write", {"file_path": f"{self.shared['cwd']}/{path}", "content": content}, failed=failed)

    def run(self, command, output="", failed=False):
        return self.tool("Bash", {"command": command}, output, failed)


def cart_session(folder, name="cart", branch="cents", day=0):
    session = Coding(name, folder, branch, day).user("hi").assistant("Hello!")
    session.user("Make the cart add up its total in whole cents.")
    session.run("uv run pytest 2>&1 | tail -5", f"collected 4 items\n{MISSING_TABLE}\n1 failed")
    session.assistant("The migration for the cart's lines was not applied to the test database.")
    session.create("src/cart.py", CART).run("uv run pytest", "4 passed")
    session.run("git commit -am 'Count the cart in cents'", f"[{branch} 1a2b3c4] Count the cart in cents")
    session.run("gh pr create --fill", "https://git.example/acme/shop/pull/7")
    return session.assistant("The total is now in cents, because floats lost a penny. Refunds are still to be moved.")


def imported(memory, folder, *sessions):
    paths = [session.write(folder.parent / "history" / f"{session.shared['sessionId']}.jsonl") for session in sessions]
    return memory.import_history(paths)


def inside(memory, folder, is_person=True):
    return memory.acting_for(caller_in(str(folder), is_person=is_person))


def ids(result):
    return [session.id for session in result.sessions]
