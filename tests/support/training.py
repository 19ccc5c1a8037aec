"""Small pools and small real models to train."""

import random
from dataclasses import replace
from functools import cache
from itertools import product

from inference.runtime import Model, get_base_models, get_model_directory
from inference.training.config import TrainingConfig, TrainingResult, Workspace, get_hyperparameters
from inference.training.examples import Example
from inference.training.snapshot import create_snapshot

VERIFIER = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"
LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

# No base model can know a team's own rule: that tickets about animals go to desk seven.
CUSTOM_HYPOTHESIS = "belongs on desk seven"
ANIMALS = ["dog", "cat", "horse", "parrot", "rabbit", "goat", "puppy", "hamster", "donkey", "lamb"]
THINGS = ["lamp", "van", "laptop", "kettle", "sofa", "bike", "phone", "ladder", "clock", "drill"]
TEMPLATES = ["My {} is gone", "Her {} was outside", "We bought a {}", "I like your {}", "Is the {} here"]


def create_ticket_examples():
    """Return 200 real texts of CUSTOM_HYPOTHESIS, half of them positives."""
    return [
        Example(CUSTOM_HYPOTHESIS, f"{template.format(noun)} {ending}", noun in ANIMALS, real=True)
        for noun, template, ending in product(ANIMALS + THINGS, TEMPLATES, ["now", "today"])
    ]


def shuffle_labels(examples):
    labels = random.Random(0).sample([example.holds for example in examples], len(examples))
    return [replace(example, holds=holds) for example, holds in zip(examples, labels, strict=True)]


def create_topic_examples():
    """Return the examples of 20 hypotheses, each with 5 positives and no negatives."""
    return [
        Example(f"is about a {noun}", template.format(noun), True)
        for noun in ANIMALS + THINGS
        for template in TEMPLATES
    ]


def create_workspace(directory, role, model, examples, steps, **overrides):
    directory.mkdir(exist_ok=True)
    workspace, model = Workspace(directory), Model(str(model))
    active = replace(get_base_models(), **{"verifier": Model(VERIFIER), role: model})
    config = TrainingConfig(role, model, active, replace(get_hyperparameters(role, steps), **overrides))
    workspace.config.write_bytes(config.to_bytes())
    workspace.snapshot.write_bytes(create_snapshot(examples).to_bytes())
    return workspace


def read_result(workspace):
    return TrainingResult.from_bytes(workspace.result.read_bytes())


@cache
def create_shallow_model(name, parent_directory):
    """Save the first two layers of model `name` and return the directory. Its outputs have no quality."""
    from inference.runtime.torch_backend.pretrained import load_torch_model, load_transformers_tokenizer

    source, directory = (
        get_model_directory(Model(name)),
        parent_directory / f"shallow-{name.partition('/')[0]}",
    )
    model = load_torch_model(source, "classifier" if name == VERIFIER else "causal", "auto")
    if name == VERIFIER:
        model.deberta.encoder.layer = model.deberta.encoder.layer[:2]
    else:
        model.model.layers = model.model.layers[:2]
    model.config.num_hidden_layers = 2
    model.save_pretrained(directory)
    load_transformers_tokenizer(source).save_pretrained(directory)
    return directory
