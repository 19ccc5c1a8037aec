"""A masked language model, which suggests words for a gap."""

from collections.abc import Sequence
from functools import partial
from itertools import batched

import torch

from inference.errors import InputError
from inference.runtime.arrays import pad_rows
from inference.runtime.devices import select_device
from inference.runtime.memory import run_with_halving
from inference.runtime.model_files import get_model_directory
from inference.runtime.models import Model
from inference.runtime.tokenizer import load_tokenizer
from inference.runtime.torch_backend.pretrained import load_torch_model

CPU_BATCH_SIZE = 16
GPU_BATCH_SIZE = 512
# Enough to leave some whole words once punctuation and parts of words are dropped.
CANDIDATES_PER_WORD = 8


class MaskedModel:
    def __init__(self, model: Model) -> None:
        directory = get_model_directory(model)
        self._tokenizer = load_tokenizer(directory)
        if self._tokenizer.get_special_token("mask_token") is None:
            raise InputError(f"{model.name} is not a masked language model.")
        self._torch_model = load_torch_model(directory, "masked", "float32", select_device())

    def suggest_words(self, gaps: Sequence[tuple[str, str]], count: int) -> list[list[str]]:
        """Return up to `count` whole words for each (left context, right context), by probability."""
        batch_size = CPU_BATCH_SIZE if self._torch_model.device.type == "cpu" else GPU_BATCH_SIZE
        return [
            words
            for batch in batched(gaps, batch_size)
            for results in run_with_halving(partial(self._suggest_batch, count=count), batch)
            for words in results
        ]

    def _suggest_batch(self, gaps: Sequence[tuple[str, str]], count: int) -> list[list[str]]:
        tokenizer = self._tokenizer
        mask = f" {tokenizer.special_tokens['mask_token']} "
        rows = tokenizer.backend.encode_batch([mask.join(map(tokenizer.escape_text, gap)) for gap in gaps])
        tokens = torch.from_numpy(pad_rows([row.ids for row in rows], -1)).to(self._torch_model.device)
        logits = self._torch_model(input_ids=tokens.clamp(min=0), attention_mask=(tokens >= 0).long()).logits
        top_tokens = (
            logits[tokens == tokenizer.get_special_token("mask_token")]
            .topk(CANDIDATES_PER_WORD * count)
            .indices
        )
        # Decoded after another word, a piece that continues a word has no space before it.
        context_tokens = tokenizer.encode("a")
        texts = [
            [tokenizer.decode([*context_tokens, token]).split()[1:] for token in row]
            for row in top_tokens.tolist()
        ]
        return [[parts[0] for parts in row if parts and parts[0].isalpha()][:count] for row in texts]
