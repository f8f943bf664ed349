"""Language: words, sentences, Markdown and dates."""
