"""Builds tiny language models with random weights, to test each architecture without downloading it."""

import shutil

from inference.runtime import Model, get_base_models, get_model_directory

TEXT_CONFIG = {
    "vocab_size": 49152,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "initializer_range": 0.15,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 2,
}


def save_random_model(directory, config, auto_class):
    """Save a model of `config` in `directory`, with the test generator's tokenizer."""
    import torch

    torch.manual_seed(0)
    auto_class.from_config(config).save_pretrained(directory)
    for path in get_model_directory(get_base_models().generator).glob("tokenizer*.json"):
        shutil.copyfile(path, directory / path.name)
    return Model(str(directory))


def create_tiny_model(directory, model_type, **settings):
    from transformers import AutoConfig, AutoModelForCausalLM

    return save_random_model(
        directory, AutoConfig.for_model(model_type, **TEXT_CONFIG | settings), AutoModelForCausalLM
    )
