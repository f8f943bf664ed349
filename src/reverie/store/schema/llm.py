"""What digestion has spent on an LLM."""

from sqlalchemy import BigInteger, Table, Text

from reverie.store.schema.columns import key_column, metadata, required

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
