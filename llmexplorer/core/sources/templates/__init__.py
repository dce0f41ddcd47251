"""Templates, which make a record's text from several fields and mark its answers.

Read in this order: `conversation` is the one shape; `messages` and `record_shapes` turn records
into it; `built_in` and `chat_template` write it. A chat template is a program, so `marks` and
`layout` find out where it puts each turn. `text_template` is the user's own.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

from llmexplorer.core.sources.report import FILES
from llmexplorer.core.sources.templates import built_in, record_shapes
from llmexplorer.core.sources.templates.conversation import (
    Conversation,
    Record,
    Rendered,
    Style,
    Template,
    UnfitRecordError,
    listed_roles,
    unknown_roles,
)
from llmexplorer.core.sources.templates.text_template import TextTemplate

__all__ = ["ConversationTemplate", "Rendered", "Template", "UnfitRecordError", "template_named"]

Writer = Callable[[Conversation], Rendered]

BUILT_IN: Mapping[str, Writer] = {"alpaca": built_in.alpaca, "chatml": built_in.chatml}
_TOOL_USE = "tool_use_template"


def template_named(name_or_text: str) -> Template:
    """Returns a built-in template, or the one that a text with fields in braces describes."""
    if name_or_text in BUILT_IN:
        return ConversationTemplate(named=name_or_text)
    return TextTemplate(name_or_text)


class ConversationTemplate(Template):
    """Writes records of any known shape: with the `named` template, or each in its usual way."""

    needs = record_shapes.NEEDS

    def __init__(self, chat: Mapping[str, str] | None = None, named: str | None = None) -> None:
        """`chat` is the tokenizer's `chat_settings`. Without them, chats are written as ChatML."""
        self._chat, self._named = chat, named
        self._chat_template = cache(self._compile)
        self._unknown_roles: set[str] = set()
        self._has_preferences = False
        self.uses, self.names = (), {}

    def fits(self, sample: Sequence[Record]) -> bool:
        self.uses = record_shapes.keys_used(sample)
        return bool(self.uses)

    def render(self, record: Record) -> Rendered:
        conversation = record_shapes.conversation_of(record)
        name, write = self._writer_for(conversation)
        rendered = write(conversation)
        self.names[name] = None
        self._has_preferences |= conversation.is_preference
        if len(self._unknown_roles) < 5:
            self._unknown_roles.update(unknown_roles(conversation.messages))
        return rendered

    def remarks(self) -> list[str]:
        remarks = []
        if self._has_preferences:
            remarks.append(f"In {FILES}, 'chosen' is the only answer, and 'rejected' is not used.")
        if self._unknown_roles:
            remarks.append(
                f"Turns with an unknown role are no answers, in {FILES}: "
                f"{listed_roles(sorted(self._unknown_roles))}. If the model is to learn them, "
                f"name their role 'assistant'."
            )
        return remarks

    def _writer_for(self, conversation: Conversation) -> tuple[str, Writer]:
        if self._named:
            return self._named, BUILT_IN[self._named]
        if conversation.style is Style.ALPACA:
            return "alpaca", built_in.alpaca
        if conversation.style is Style.JOINED:
            return "prompt and completion, joined", built_in.joined
        if not self._chat:
            return "chatml", built_in.chatml
        key = _TOOL_USE if conversation.tools and _TOOL_USE in self._chat else "chat_template"
        return "the tokenizer's own", self._chat_template(key)

    def _compile(self, key: str) -> Writer:
        from llmexplorer.core.sources.templates.chat_template import ChatTemplate

        settings = self._chat or {}
        tokens = {name: value for name, value in settings.items() if name.endswith("_token")}
        return ChatTemplate(settings[key], tokens)
