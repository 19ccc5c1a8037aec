"""Checks the device that models run on, and recommends models that fit it."""

from differentia.stack.doctor.findings import Finding
from inference.errors import InputError
from inference.runtime.devices import NVIDIA_DRIVER, get_device_name, select_device
from inference.settings import DeviceSettings

GB = 1e9
# Gigabytes of bfloat16 weights, from the largest model to the smallest.
LANGUAGE_MODELS = {
    "Qwen/Qwen3-32B": 65.5,
    "Qwen/Qwen3-14B": 29.5,
    "Qwen/Qwen3-8B": 16.4,
    "HuggingFaceTB/SmolLM3-3B": 6.2,
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": 3.4,
    "HuggingFaceTB/SmolLM2-360M-Instruct": 0.7,
}
# Memory for the key-value cache and activations, as a fraction of the weights.
BATCH_MEMORY_FRACTION = 0.2
# The verifier, the embedder and the CUDA context.
OTHER_MEMORY_GB = 2


def check_device() -> Finding:
    try:
        device = select_device()
    except InputError as error:
        return Finding("device", "problem", str(error), "Correct DIFFERENTIA_DEVICE, or unset it.")
    if device.startswith("cuda"):
        import torch

        memory_gb = torch.cuda.get_device_properties(device).total_memory / GB
        detail = f"{get_device_name(device)}, with {memory_gb:.0f} GB. {recommend_language_model(memory_gb)}"
        return Finding("device", "ok", detail)
    if device == "cpu" and NVIDIA_DRIVER.exists() and DeviceSettings.load().device is None:
        remedy = "Install a CUDA build of torch that suits the driver, or set DIFFERENTIA_DEVICE=cpu."
        return Finding("device", "warning", "An NVIDIA driver is present, but torch finds no GPU.", remedy)
    return Finding("device", "ok", f"Models run on: {device}.")


def recommend_language_model(memory_gb: float) -> str:
    for name, weights_gb in LANGUAGE_MODELS.items():
        if weights_gb * (1 + BATCH_MEMORY_FRACTION) + OTHER_MEMORY_GB <= memory_gb:
            return f"DIFFERENTIA_PROPOSER_MODEL and DIFFERENTIA_GENERATOR_MODEL can be as large as {name}."
    return "That is too little for a language model: set DIFFERENTIA_DEVICE=cpu, or use an endpoint."
