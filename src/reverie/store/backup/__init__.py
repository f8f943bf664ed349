"""Archives and backups of a whole store."""
