"""The web UI: static files that call the REST API.

They send the token in a header, so there is no cookie for another site to use. Transcripts are built as elements, never
as markup, under a content security policy that allows nothing inline.
"""
