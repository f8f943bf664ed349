"""An application's JSON values, on which the framework adapters stand."""
