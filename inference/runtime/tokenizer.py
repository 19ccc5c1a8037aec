"""Converts prompts to token ids and back, without importing torch."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path

from tokenizers import Tokenizer

from inference.runtime.artifacts import get_or_build_artifact
from inference.runtime.language import Chat, Prompt

REPLACEMENT_CHARACTER = "\ufffd"
# Some chat templates insert today's date, which would change a seed's output from day to day.
TEMPLATE_DATE = datetime(2025, 7, 1)
DATE_CALL = re.compile(r"""strftime_now\((["'])(.*?)\1\)""")


@dataclass(frozen=True)
class PromptTokenizer:
    backend: Tokenizer
    chat_template: str | None
    special_tokens: dict[str, str]
    _pieces: dict[int, str] = field(default_factory=dict, init=False, repr=False)

    def get_special_token(self, name: str) -> int | None:
        """Return the id of a special token such as "eos_token", or None if the model lacks it."""
        return self.backend.token_to_id(self.special_tokens[name]) if name in self.special_tokens else None

    def encode(self, text: str) -> list[int]:
        return list(self.backend.encode(self.escape_text(text), add_special_tokens=False).ids)

    def encode_texts(self, texts: Sequence[str]) -> list[list[int]]:
        return self._encode_batch([self.escape_text(text) for text in texts], add_special_tokens=False)

    def decode(self, tokens: list[int]) -> str:
        return str(self.backend.decode(tokens))

    def decode_after(self, context: list[int], tokens: list[int]) -> str:
        """Return the text that `tokens` add to `context`, including any leading space."""
        return self.decode(context + tokens)[len(self.decode(context)) :]

    def get_piece(self, token: int) -> str:
        """Return the text that `token` adds after a word."""
        if token not in self._pieces:
            self._pieces[token] = self.decode_after(self._word_tokens, [token])
        return self._pieces[token]

    def encode_prompt(self, prompt: Prompt) -> list[int]:
        return self.encode_prompts([prompt])[0]

    def encode_prompts(self, prompts: Sequence[Prompt]) -> list[list[int]]:
        """Return the tokens of each prompt, with the chat template and special tokens applied."""
        chats = {
            index: prompt
            for index, prompt in enumerate(prompts)
            if isinstance(prompt, Chat) and self.chat_template
        }
        texts = {
            index: self.escape_text(prompt.to_text() if isinstance(prompt, Chat) else prompt)
            for index, prompt in enumerate(prompts)
            if index not in chats
        }
        # A chat template writes the special tokens itself.
        rows = (
            self._encode_batch(self._render_chats(list(chats.values())), add_special_tokens=False)
            if chats
            else []
        )
        rows += self._encode_batch(list(texts.values()), add_special_tokens=True)
        tokens = dict(zip([*chats, *texts], rows, strict=True))
        return [tokens[index] or [self.get_special_token("eos_token") or 0] for index in range(len(prompts))]

    def escape_text(self, text: str) -> str:
        """Insert a space into each control token in `text`, and remove unpaired surrogates."""
        text = text.encode(errors="ignore").decode()
        return self._control_token_pattern.sub(lambda match: f"{match[0][0]} {match[0][1:]}", text)

    def _encode_batch(self, texts: list[str], *, add_special_tokens: bool) -> list[list[int]]:
        return [
            row.ids for row in self.backend.encode_batch_fast(texts, add_special_tokens=add_special_tokens)
        ]

    @cached_property
    def _dated_template(self) -> str:
        # transformers accepts no callable among a template's variables, so each call becomes a literal.
        return DATE_CALL.sub(lambda match: repr(TEMPLATE_DATE.strftime(match[2])), self.chat_template or "")

    @cached_property
    def _word_tokens(self) -> list[int]:
        return self.encode("a")

    @cached_property
    def _control_token_pattern(self) -> re.Pattern[str]:
        added_tokens = self.backend.get_added_tokens_decoder().values()
        return re.compile(
            "|".join(re.escape(token.content) for token in added_tokens if token.special) or "(?!)"
        )

    def _render_chats(self, chats: Sequence[Chat]) -> list[str]:
        from transformers.utils.chat_template_utils import render_jinja_template

        conversations = [
            [{**message, "content": self.escape_text(message["content"])} for message in chat.to_messages()]
            for chat in chats
        ]
        rendered, _ = render_jinja_template(
            conversations,
            chat_template=self._dated_template,
            add_generation_prompt=True,
            enable_thinking=False,
            **self.special_tokens,
        )
        return [text + self.escape_text(chat.reply_start) for text, chat in zip(rendered, chats, strict=True)]


def load_tokenizer(directory: Path) -> PromptTokenizer:
    """Return the tokenizer of the model in `directory`. The first call for a model imports transformers."""
    artifact_directory = get_or_build_artifact(
        directory, "tokenizer", lambda output_directory: _save_tokenizer(directory, output_directory)
    )
    backend = Tokenizer.from_file(str(artifact_directory / "tokenizer.json"))
    backend.no_padding()
    backend.no_truncation()
    return PromptTokenizer(backend, **json.loads((artifact_directory / "settings.json").read_bytes()))


def _save_tokenizer(directory: Path, output_directory: Path) -> None:
    """Convert any of the tokenizer layouts that transformers reads to one tokenizer.json."""
    from inference.runtime.torch_backend.pretrained import load_transformers_tokenizer

    tokenizer = load_transformers_tokenizer(directory)
    tokenizer.backend_tokenizer.save(str(output_directory / "tokenizer.json"), pretty=False)
    settings = {
        "chat_template": tokenizer.get_chat_template() if tokenizer.chat_template else None,
        "special_tokens": tokenizer.special_tokens_map,
    }
    (output_directory / "settings.json").write_text(json.dumps(settings), encoding="utf-8")
