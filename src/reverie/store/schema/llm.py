"""What a model has read, what that cost, and which providers are paused."""

from sqlalchemy import BigInteger, Integer, Table, Text

from reverie.store.schema.columns import Moment, key_column, metadata, required

llm_spend = Table(
    "llm_spend",
    metadata,
    key_column("day", Text),  # The day is in UTC.
    key_column("model", Text),
    required("calls", BigInteger, default=0),
    required("input_tokens", BigInteger, default=0),
    required("output_tokens", BigInteger, default=0),
    # Calls under way hold these, as do calls whose cost was never learnt.
    required("reserved_tokens", BigInteger, default=0),
)

llm_readings = Table(
    "llm_readings",
    metadata,
    key_column("session_id"),
    required("through", Integer),  # The sequence number up to which the session has been put to a model.
)

# A provider has a row from a failed call until its next good one. Reverie alone words the message.
llm_pauses = Table(
    "llm_pauses",
    metadata,
    key_column("provider", Text),
    required("settings_key", BigInteger),  # Other settings may have mended the cause, so they lift the pause.
    required("failures", Integer),  # How many calls in a row have failed.
    required("cause", Text),
    required("message", Text),
    required("until", Moment),
)
