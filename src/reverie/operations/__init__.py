"""What a caller can do. Each operation is declared once, here, and every interface is built from the declaration."""
