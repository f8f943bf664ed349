"""What becomes of the values' table. A foreign key makes each row follow its event."""

from reverie.store.policy import TablePolicy
from reverie.store.schema.shelves import shelved

TABLES = [TablePolicy(shelved)]
