"""Measures the host's time for each generated token without a GPU, at 1,024 sequences.

Usage: OMP_NUM_THREADS=1 TOKENIZERS_PARALLELISM=false MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=8000000000 \\
    python benchmarks/decoder_host_time.py

The MALLOC settings make glibc keep freed memory, as torch does on CUDA. Without them, unmapping each step's
logits counts as host time.

The torch back end runs on the CPU with the batch limits that it has on CUDA, and with a model that has
no layers. The result is the CPU time outside torch's operators, which a GPU would run. It includes prompt
rendering, tokenization, banned words and stop strings. It excludes kernel launches and graph captures.
"""

import re
import time
from typing import Any

import transformers
from torch.overrides import TorchFunctionMode

from inference.benchmarks.runtime.generation import SAMPLING, create_prompts
from inference.runtime import Sampling, get_base_models
from inference.runtime.model_files import get_config_directory
from inference.runtime.torch_backend import tree_batch_model
from inference.runtime.torch_backend.pretrained import load_config

SEQUENCE_COUNT = 1024


class OperatorTimer(TorchFunctionMode):  # type: ignore[misc]
    seconds = 0.0

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        start = time.process_time()
        result = function(*args, **kwargs or {})
        self.seconds += time.process_time() - start
        return result


def main() -> None:
    model = get_base_models().generator
    directory = get_config_directory(model)
    config = transformers.LlamaConfig(
        vocab_size=load_config(directory).vocab_size,
        hidden_size=16,
        num_attention_heads=1,
        num_hidden_layers=0,
    )
    transformers.set_seed(0)
    torch_model = transformers.LlamaForCausalLM(config).requires_grad_(False)
    generator = tree_batch_model.TreeBatchModel(model, directory, "float32", torch_model)
    prompts, banned_words = create_prompts(SEQUENCE_COUNT // SAMPLING.count)
    generator.generate(prompts[:1], Sampling(max_tokens=1))
    limits = tree_batch_model.MAX_BATCH_SEQUENCES, tree_batch_model.STEPS_BETWEEN_COMPACTIONS
    for limit in limits:
        limit["cpu"] = limit["cuda"]
    # The first call also fills the tokenizer's cache of token texts.
    for name in ("first", "second"):
        re.purge()
        with OperatorTimer() as timer:
            start = time.process_time()
            groups = generator.generate_sequences(prompts, SAMPLING, banned_words)
            seconds = time.process_time() - start - timer.seconds
        token_count = sum(len(sequence.tokens) for group in groups for sequence in group)
        print(f"{name} call: {1000 * seconds / token_count:.4f} ms a token, over {token_count:,} tokens")


if __name__ == "__main__":
    main()
