"""The failures of a run that an admin can correct."""

from inference.errors import InputError

OUT_OF_MEMORY_MESSAGE = "It ran out of memory. Free some, or tune a smaller base model."
DISK_FULL_MESSAGE = "The disk is full. Free some space, and try again."


class TrainingError(InputError):
    """A run failed, and the message names the cause."""


def format_known_error(error: Exception) -> str:
    """Return a message for bad input, a full disk or exhausted memory, and "" for any other `error`."""
    if isinstance(error, InputError):
        return str(error)
    # safetensors and torch raise their own exception types for these, so only the message identifies them.
    message = str(error).lower()
    if "no space left" in message or "disk quota" in message:
        return DISK_FULL_MESSAGE
    if isinstance(error, MemoryError) or "out of memory" in message or "allocate memory" in message:
        return OUT_OF_MEMORY_MESSAGE
    return ""
