"""Where a command's words are read more carefully than Click reads them."""

from collections import Counter
from typing import Any

import click

from reverie.errors import ReverieError
from reverie.text.lazy_patterns import lazy_pattern

_DASHED_PHRASE = lazy_pattern(r"-[^=\s]*\s")
_SHIELD = "\0"  # No argument can hold one.


class CarefulCommand(click.Command):
    """A quoted phrase is text even if it starts with a dash, and no value is dropped for a later one."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = [_SHIELD + word if _DASHED_PHRASE.match(word) else word for word in args]
        try:
            *_, given = self.make_parser(ctx).parse_args(list(words))
        except click.NoSuchOption as error:
            if any(isinstance(param, click.Argument) for param in self.params) and not error.possibilities:
                ctx.fail(f"{error.message} If it is part of your text, put `--` before the text.")
            raise
        for param, times in Counter(given).items():
            if times > 1 and isinstance(param, click.Option) and not (param.multiple or param.is_flag):
                ctx.fail(f"Give {param.opts[0]} only once.")
        rest = super().parse_args(ctx, words)
        ctx.params = {name: _unshielded(value) for name, value in ctx.params.items()}
        return rest

    def invoke(self, ctx: click.Context) -> Any:
        """An error names an argument as a program does, and here it gets the option's spelling."""
        try:
            return super().invoke(ctx)
        except ReverieError as error:
            if error.code == "invalid_argument" and not ctx.params.get("as_json"):
                for param in self.params:
                    if isinstance(param, click.Option):
                        error.message = error.message.replace(f"`{param.name}`", f"`{param.opts[0]}`")
            raise


def _unshielded(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_unshielded, value))
    return value.replace(_SHIELD, "") if isinstance(value, str) else value
