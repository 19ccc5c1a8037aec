from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    subject: str
    status: Literal["ok", "warning", "problem"]
    detail: str
    remedy: str = ""


def summarize_error(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]
