"""Requests generated from the OpenAPI document, valid and not."""

import os

import pytest
from hypothesis import Phase, given, note, settings
from hypothesis import strategies as st

from tests.team.serving import bearer
from tests.team.walking import furnish

EXAMPLES = int(os.environ.get("REVERIE_TEST_EXAMPLES", "4"))
CONFIG = "[embedding]\nenabled = false\n[server]\nrequests_per_second = 1e6"


@pytest.mark.slow
def test_no_request_gets_a_server_error(serve, open_memory):
    """Making a request costs more than answering it, so each one goes to both databases."""
    import schemathesis  # At the top, it would slow every worker's collection.
    from schemathesis.checks import not_a_server_error
    from schemathesis.specs.openapi.checks import response_schema_conformance

    servers = [serve(open_memory(database, CONFIG)) for database in ("sqlite", "postgres")]
    real_ids = {server: furnish(server.memory, "shop", "redis") for server in servers}
    schema = schemathesis.openapi.from_dict(servers[0].http.get("/openapi.json").json())
    checks = [not_a_server_error, response_schema_conformance]
    operations = [found.ok() for found in schema.get_all_operations()]
    assert len(operations) > 20

    for operation in operations:
        cases = st.one_of(operation.as_strategy(mode) for mode in schemathesis.GenerationMode)

        @given(cases, st.booleans())
        @settings(max_examples=EXAMPLES, phases=[Phase.generate])
        def survives(case, aimed):
            for server, real in real_ids.items():
                note(f"Sent to {server.memory.context.store.backend.name}")
                if aimed and isinstance(case.body, dict):  # Real ids take a request past "not found".
                    case.body |= {name: real[name] for name in case.body.keys() & real.keys() - {"query", "text"}}
                case.call_and_validate(base_url=server.url, headers=bearer(server.owner_token), checks=checks)

        survives()
