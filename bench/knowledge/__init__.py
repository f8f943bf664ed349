"""How good the extracted knowledge is, with and without a model."""
