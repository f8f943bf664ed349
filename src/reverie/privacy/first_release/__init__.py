"""The first release's masking, kept only to recognise the lines that it stored."""
