"""Reading the graph and its ledger."""
