"""What the `operations` suite is made of: a furnished store, a case for each operation, and the interfaces."""
