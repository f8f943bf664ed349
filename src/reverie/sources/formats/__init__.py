"""The built-in transcript formats. The registry finds every `Source` in a module here."""
