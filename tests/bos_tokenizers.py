"""Small tokenizers that put a BOS before a text, as Llama's does."""

import json

WORDS = ["<unk>", "<s>", "</s>", "<|end|>", "[CLS]", *"abcdefgh"]
BOS, EOS, OTHER_END = 1, 2, 3
CONFIG = {"bos_token": "<s>", "eos_token": "</s>"}


def template_processor(*before, after=()):
    def named(tokens):
        return [{"SpecialToken": {"id": token, "type_id": 0}} for token in tokens]

    single = [*named(before), {"Sequence": {"id": "A", "type_id": 0}}, *named(after)]
    return {
        "type": "TemplateProcessing",
        "single": single,
        "pair": [*single, {"Sequence": {"id": "B", "type_id": 1}}],
        "special_tokens": {
            token: {"id": token, "ids": [WORDS.index(token)], "tokens": [token]}
            for token in (*before, *after)
        },
    }


WITH_BOS = template_processor("<s>")


def save_tokenizer(folder, post_processor=WITH_BOS, config=CONFIG, token_map=None):
    plain = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    ids = {word: number for number, word in enumerate(WORDS)}
    files = {
        "tokenizer.json": {
            "version": "1.0",
            "added_tokens": [
                {"id": ids[word], "content": word, "special": True, **plain} for word in WORDS[:5]
            ],
            "pre_tokenizer": {"type": "Whitespace"},
            "post_processor": post_processor,
            "model": {"type": "WordLevel", "vocab": ids, "unk_token": "<unk>"},
        },
        "tokenizer_config.json": {"tokenizer_class": "PreTrainedTokenizerFast", **config},
        "special_tokens_map.json": token_map,
    }
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        if content is not None:
            (folder / name).write_text(json.dumps(content))
    return folder
