"""Log filters, and text and JSON formatters that escape users' text against log injection."""

import json
import logging
from datetime import UTC, datetime

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in (*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029)}


def remove_traceback(record: logging.LogRecord) -> bool:
    """A filter for errors that any client can cause, such as an invalid Host header."""
    record.exc_info = None
    return True


def replace_path_with_view_name(record: logging.LogRecord) -> bool:
    """A filter for Django's request errors, since the path of an invite or password link is a secret."""
    match = getattr(getattr(record, "request", None), "resolver_match", None)
    if match and isinstance(record.args, tuple):
        path = record.request.path  # type: ignore[attr-defined]
        record.args = tuple(match.view_name if part == path else part for part in record.args)
    return True


class TextFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s", "%Y-%m-%d %H:%M:%S")

    def format(self, record: logging.LogRecord) -> str:
        # Continuation lines are indented, so that none looks like a new record.
        return "\n    ".join(line.translate(_ESCAPES) for line in super().format(record).split("\n"))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        extras = {
            name: value
            for name, value in vars(record).items()
            if name not in _STANDARD_FIELDS and isinstance(value, str | int | float)
        }
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry | extras)
