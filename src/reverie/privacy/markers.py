"""What stands in the place of text that was taken out."""

ERASED = "[erased]"
BLANK_LINE = b"{}"  # An erased line of a transcript.
HIDDEN_LINE = b'{"private":true}'  # A line that lay within a private span.
