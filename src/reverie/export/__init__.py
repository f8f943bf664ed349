"""What leaves the store: Markdown, rules for an instruction file, and OTLP logs and metrics."""
