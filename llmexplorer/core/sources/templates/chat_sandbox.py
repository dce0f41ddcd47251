"""The Jinja that chat templates are written for. They come from strangers, so it is a sandbox."""

import json
import re
from datetime import datetime
from functools import lru_cache
from typing import Any, NoReturn

import jinja2
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

# A corpus must be the same tomorrow. This is the day that Llama 3 assumes when it has no clock.
_TODAY = datetime(2024, 7, 26)
_TODAY_IN_ENGLISH = {"%a": "Fri", "%A": "Friday", "%b": "Jul", "%B": "July"}  # in any locale
_OF_A_DICT = frozenset(dir(dict))


class _GenerationTag(Extension):
    """Writes what stands between `{% generation %}` and `{% endgeneration %}` as it is."""

    tags = {"generation"}  # noqa: RUF012 (Jinja declares it so)

    def parse(self, parser: Parser) -> jinja2.nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return jinja2.nodes.Scope(body, lineno=line)


class _Sandbox(ImmutableSandboxedEnvironment):
    """The same rules, decided sooner: they take over half of a rendering's time."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._verdicts: dict[tuple[type, str], bool] = {}

    def getattr(self, obj: Any, attribute: str) -> Any:
        if type(obj) is dict and attribute not in _OF_A_DICT:  # as in `message.role`
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        return super().getattr(obj, attribute)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        key = type(obj), attr
        if key not in self._verdicts:
            self._verdicts[key] = super().is_safe_attribute(obj, attr, value)
        return self._verdicts[key]


@lru_cache(maxsize=4)
def compiled(source: str) -> jinja2.Template:
    environment = _Sandbox(
        trim_blocks=True, lstrip_blocks=True, extensions=[_GenerationTag, loopcontrols]
    )
    environment.filters["tojson"] = _to_json
    environment.globals.update(raise_exception=_refuse, strftime_now=_format_today)
    template = environment.from_string(source)
    template.globals = dict(template.globals)  # each rendering copies them, and a ChainMap is slow
    return template


def _to_json(value: object, ensure_ascii: bool = False, **layout: Any) -> str:
    """Returns plain JSON, where Jinja's own filter would sort the keys and escape HTML."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **layout)


def _refuse(reason: str) -> NoReturn:
    raise jinja2.TemplateError(reason)


def _format_today(pattern: str) -> str:
    return _TODAY.strftime(
        re.sub("%.", lambda code: _TODAY_IN_ENGLISH.get(code[0], code[0]), pattern)
    )
