"""A message in Markdown, and how an excerpt of it reads in a terminal and in a browser."""

MARKED_UP = """## The plan

- **Feed the otter**, then call `otter`.
| a | b |
|---|---|
```python
f(**one, **two)
```
Keep src/**/tests/**/*.py, 2**3**4 and `**x**`. **Cut off…"""
FLATTENED = (
    "The plan • Feed the otter, then call `otter`. a | b | f(**one, **two) "
    "Keep src/**/tests/**/*.py, 2**3**4 and `**x**`. Cut off…"
)
