"""Selects the device and the precision in which models run."""

import sys
from pathlib import Path

from inference.errors import InputError
from inference.settings import DeviceSettings

NVIDIA_DRIVER = Path("/dev/nvidiactl")


def select_device() -> str:
    """Return `DIFFERENTIA_DEVICE`, or else a GPU if there is one, or else "cpu".

    Raises InputError if the variable names a device that is not present.
    """
    name = DeviceSettings.load().device
    # Importing torch takes seconds, and the int8 back end does not need it.
    if name == "cpu" or not (name or _has_gpu_driver()):
        return "cpu"
    import torch

    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if not name:
        return str(accelerator.type) if accelerator and accelerator.type in ("cuda", "mps") else "cpu"
    if not (accelerator and name.startswith(accelerator.type)):
        raise InputError(
            f"DIFFERENTIA_DEVICE is {name!r}, but torch {torch.__version__} finds no such device. "
            "Check the driver, the build of torch, and that a container is given the GPU."
        )
    if int(name.partition(":")[2] or 0) >= (device_count := torch.accelerator.device_count()):
        raise InputError(f"DIFFERENTIA_DEVICE is {name!r}, but the last GPU here is cuda:{device_count - 1}.")
    return name


def select_precision(device: str, *, has_int8_graph: bool) -> str:
    """Return `DIFFERENTIA_PRECISION`, or else the fastest of "int8", "bfloat16" and "float32"."""
    if precision := DeviceSettings.load().precision:
        return precision
    if device == "cpu" and has_int8_graph:
        return "int8"
    return "bfloat16" if has_bfloat16(device) else "float32"


def has_bfloat16(device: str) -> bool:
    """Return whether `device` supports bfloat16 natively. Emulation is far slower than float32."""
    import torch

    if device.startswith("cuda"):
        with torch.cuda.device(device):
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device == "mps" or bool(torch.cpu._is_avx512_bf16_supported())


def get_device_name(device: str) -> str:
    """Return the product name of a CUDA device, or else `device` itself."""
    if not device.startswith("cuda"):
        return device
    import torch

    return str(torch.cuda.get_device_name(device))


def _has_gpu_driver() -> bool:
    """Return whether a GPU driver is present. Only Linux is checked; elsewhere, assume that it is."""
    drivers = (NVIDIA_DRIVER, "/dev/kfd", "/dev/dxg")
    return sys.platform != "linux" or any(Path(path).exists() for path in drivers)
