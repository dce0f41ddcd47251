"""Choose the template that makes a record's text from several of its fields."""

from collections.abc import Mapping, Sequence

from llmexplorer.core.sources.templates.chat_template import ChatTemplate
from llmexplorer.core.sources.templates.conversations import ChatML, conversation_fields
from llmexplorer.core.sources.templates.field_templates import Alpaca, TextTemplate
from llmexplorer.core.sources.templates.template import Record, Rendered, Template

__all__ = [
    "BUILT_IN",
    "Rendered",
    "Template",
    "conversation_template",
    "instruction_template",
    "template_named",
]

BUILT_IN: Mapping[str, Template] = {template.name: template for template in (Alpaca(), ChatML())}


def template_named(name_or_text: str) -> Template:
    """Returns a built-in template, or the one that a text with fields in braces describes."""
    return BUILT_IN.get(name_or_text) or TextTemplate(name_or_text)


def conversation_template(
    sample: Sequence[Record], chat: Mapping[str, str] | None
) -> Template | None:
    """Returns the template for conversations, if the sample has any.

    `chat` is the tokenizer's `chat_settings`. Without them, the template is ChatML.
    """
    fields = conversation_fields(sample)
    if not fields:
        return None
    if not chat:
        return ChatML(fields)
    template = ChatTemplate(chat, fields)
    template.require_any_of(sample)
    return template


def instruction_template(sample: Sequence[Record]) -> Template | None:
    """Returns Alpaca, if some record of the sample has an instruction with an output."""
    for record in sample:
        if record.get("instruction") is not None and record.get("output") is not None:
            return BUILT_IN["alpaca"]
    return None
