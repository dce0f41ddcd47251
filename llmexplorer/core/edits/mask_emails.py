"""Each e-mail address to one that belongs to nobody."""

import re

MASK = "email@example.com"

# Latin, Greek and Cyrillic. In a script without spaces, an address would swallow its sentence.
_LETTERS = "A-Za-zÀ-ÖØ-öø-ɏΆ-ԯ"
_NAME = f"[{_LETTERS}0-9._%+-]+"
_DOMAIN = rf"@(?:[{_LETTERS}0-9-]+\.)+[{_LETTERS}]{{2,}}"
ADDRESS = _NAME + _DOMAIN  # the signal `emails` counts these, so it must suit pyarrow too

_name_at, _domains_in = re.compile(_NAME).match, re.compile(_DOMAIN).finditer


def edit(text: str) -> str:
    """Does what `re.sub(ADDRESS, MASK, text)` does, in linear time: it starts from each @.

    >>> edit("Write to jörg.b@post.example.de.")
    'Write to email@example.com.'
    """
    if "@" not in text:
        return text
    pieces, done = [], 0
    for domain in _domains_in(text):
        at = domain.start()
        before = text[max(done, text.rfind("@", done, at)) : at]
        if name := _name_at(before[::-1]):
            pieces += [text[done : at - name.end()], MASK]
            done = domain.end()
    return "".join([*pieces, text[done:]])
