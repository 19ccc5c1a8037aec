"""The training process that `process.train_in_subprocess` starts."""

import json
import os
import sys
import threading
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from inference.errors import EndpointOutageError
from inference.runtime.endpoints.usage import Usage, track_usage
from inference.training.config import Workspace
from inference.training.errors import format_known_error
from inference.training.process import REPORT_PREFIX


def main() -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # Comparisons get the CPU first, and the OOM killer selects this process before the database.
    os.nice(5)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")

    from inference.training.pipeline import train_candidate

    usage = Usage(**json.loads(sys.argv[2]))

    def report_progress(fraction: float, message: str) -> None:
        _write_report(fraction=fraction, message=message, usage=asdict(usage))

    try:
        with track_usage(usage):
            train_candidate(Workspace(Path(sys.argv[1])), report_progress)
    except EndpointOutageError as error:
        _write_report(outage={"message": str(error), **vars(error)})
        raise
    except Exception as error:
        if message := format_known_error(error):
            _write_report(error=message)
        raise
    finally:
        _write_report(usage=asdict(usage))


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _write_report(**fields: object) -> None:
    # One short write, so that the lines of several processes cannot interleave.
    os.write(sys.stdout.fileno(), f"{REPORT_PREFIX}{json.dumps(fields)}\n".encode())


if __name__ == "__main__":
    main()
