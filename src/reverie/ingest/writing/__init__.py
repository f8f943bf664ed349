"""From parsed records to rows of the store."""
