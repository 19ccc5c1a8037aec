"""Makes a server continue a given text, by the best means that it supports."""

import re
from dataclasses import dataclass, replace

from inference.runtime.endpoints.chat import PREFILL_PARAMETERS, ChatClient
from inference.runtime.endpoints.transport import Json
from inference.runtime.language import Chat, Prompt

CONTINUE_DOCUMENT = (
    "The user's message is a document whose last line is incomplete. "
    "Reply with that line completed, following the pattern of the document. Write nothing else."
)


@dataclass(frozen=True)
class EncodedPrompt:
    parameters: Json
    # The text that the reply continues, if the reply may repeat it.
    opening: str = ""
    # True if the model is only instructed to begin with `opening`, and so may not comply.
    is_instructed: bool = False

    def extract_continuation(self, text: str) -> str | None:
        """Return what follows the opening in a reply, or None if the reply does not continue it."""
        if not self.is_instructed:
            return text.removeprefix(self.opening)
        words = re.findall(r"[^\W_]+", self.opening)
        punctuation = re.escape(re.split(r"[^\W_]", self.opening)[-1].strip())
        # Chat models vary the case, and add quotation marks or Markdown emphasis.
        pattern = r"[\W_]*" + r"[\W_]+".join(words) + rf'(?![^\W_])\**(?:{punctuation})?[*"”]*'
        match = re.match(pattern, text, re.IGNORECASE) if words else None
        continuation = text[match.end() :] if match else text
        if match and match[0].count('"') % 2:
            continuation = continuation.rstrip().removesuffix('"')
        # A label such as "Answer:" is followed by a complete value, so the reply may omit the label.
        if self.opening.rstrip().endswith(":") or not words:
            return f" {continuation.lstrip()}"
        return continuation if match else None


def encode_prompt(prompt: Prompt, client: ChatClient) -> EncodedPrompt:
    """Return the request parameters for `prompt`: a raw completion, a prefill or an instruction.

    Support for the first two is probed once, with three-token requests that the request limit ignores.
    """
    if isinstance(prompt, str):
        if client.can_complete_raw_text():
            return EncodedPrompt({"prompt": prompt})
        prompt = Chat(prompt, CONTINUE_DOCUMENT, reply_start=prompt.rpartition("\n")[2])
    opening = prompt.reply_start
    if not opening:
        return EncodedPrompt({"messages": prompt.to_messages()})
    if client.can_prefill():
        messages = [*prompt.to_messages(), {"role": "assistant", "content": opening}]
        return EncodedPrompt({"messages": messages, **PREFILL_PARAMETERS}, opening)
    if client.can_complete_raw_text():
        return EncodedPrompt({"prompt": prompt.to_text()})
    instructed = replace(
        prompt, user=f'{prompt.user}\n\nBegin your reply with exactly these words: "{opening}"'
    )
    return EncodedPrompt({"messages": instructed.to_messages()}, opening, is_instructed=True)
