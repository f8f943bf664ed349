"""An invented store with something for every view: the demo history, an agent's sessions, knowledge and a board."""

import random
from datetime import timedelta
from types import SimpleNamespace

from reverie.interfaces.cli.commands.demo import HISTORY
from reverie.operations.caller import Caller
from tests.support.ageing import bring_in
from tests.support.transcripts import Claude

CARTS = ["Carts are cached in Redis.", "Carts are cached in an unlogged PostgreSQL table, with no separate service."]
RIVALS = ["We decided to use Postmark for order emails.", "We decided to use Mailgun for order emails."]
ANSWER = """The coupon is applied **twice**: once in `cart.py` and again at checkout.

1. `price_line` already subtracts it
2. `checkout_total` subtracts it again

```python
total = sum(price_line(line) for line in cart.lines)
```"""


def as_agent(memory):
    return memory.acting_for(Caller("agent", is_owner=True, is_person=False))


def coupon_session(start):
    main = Claude("coupons", start=start).user("Why are totals wrong when a coupon is used?")
    main.assistant("I will look at how a total is put together.", input_tokens=20_000, output_tokens=4000)
    main.tool("Grep", {"pattern": "coupon"}, "cart.py:41\ncheckout.py:88")
    main.tool("Bash", {"command": "pytest tests/test_totals.py"}, "AssertionError: 80 != 90", failed=True)
    main.assistant(ANSWER).user("Always keep money in integer cents, never in floats.")
    helper = Claude("coupons", start=start + timedelta(minutes=1), agentId="a1", isSidechain=True)
    return main, helper.user("List the callers of price_line.").assistant("Only the invoice exporter calls it.")


def daily_work(now, days):
    chance = random.Random(0)
    for day in range(days):
        for folder, model in (("shop", "claude-sonnet-4-5"), ("mobile", "claude-haiku-4-5")):
            session = Claude(f"{folder}-{day}", f"/work/{folder}", now - timedelta(days=day, hours=30))
            spent = {"output_tokens": chance.randrange(90_000), "cache_read_input_tokens": chance.randrange(150_000)}
            yield session.user(f"Tidy the release notes, part {day + 1}.").assistant("Done.", model=model, **spent)


def plan_work(memory):
    def add(kind, title, *parents):
        return memory.create_item("shop", kind, title, parents=list(parents)).id

    idea = add("ideation", "A checkout that never charges twice")
    payments, coupons = add("spec", "Idempotent payments", idea), add("spec", "Coupon rules", idea)
    add("card", "Key charges by event id", add("sprint", "February", payments))
    add("card", "Test totals end to end", payments, coupons)


def furnish(memory, days=2):
    now = memory.context.now()
    memory.import_history([HISTORY])
    bring_in(memory, *coupon_session(now - timedelta(hours=3)), project="shop")
    for session in daily_work(now, days):
        bring_in(memory, session, project=session.shared["cwd"].rpartition("/")[2])
    said = [{"session": f"emails-{n}", "at": f"2026-03-1{n}", "text": text} for n, text in enumerate(RIVALS)]
    memory.add_messages(said, project="shop")
    old = memory.remember(CARTS[0], type="Decision", project="shop", at="2026-01-10").id
    new = memory.remember(CARTS[1], supersedes=old, session="cache-decision", at="2026-02-03").id
    plan_work(memory)
    memory.context.clock.advance(hours=2)
    memory.maintain()
    return SimpleNamespace(old=old, new=new)
