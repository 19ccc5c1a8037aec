"""Times `differentia up` until /healthz answers 200, and its stop. Run `python benchmarks/stack_start.py`."""

import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time

import httpx

DIFFERENTIA_COMMAND = [sys.executable, "-m", "differentia"]
WARM_START_COUNT = 3


def measure_start_and_stop(data_dir: str) -> tuple[float, float]:
    """Return the seconds that the stack takes to become healthy, and to stop."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [*DIFFERENTIA_COMMAND, "up", "--port", str(port), "--data-dir", data_dir]
    with httpx.Client(trust_env=False, timeout=120) as http:
        started_at = time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while not is_ready(http, port):
                if process.poll() is not None:
                    sys.exit("`differentia up` exited before it was ready.")
                time.sleep(0.1)
            ready_at = time.monotonic()
            http.close()
            process.terminate()
    return ready_at - started_at, time.monotonic() - ready_at


def is_ready(http: httpx.Client, port: int) -> bool:
    try:
        return http.get(f"http://127.0.0.1:{port}/healthz").status_code == 200
    except httpx.TransportError:
        return False


def main() -> None:
    for name in ("DATABASE_URL", "CELERY_BROKER_URL"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as data_dir:
        print(f"first start: {measure_start_and_stop(data_dir)[0]:.1f} s")
        starts, stops = zip(*(measure_start_and_stop(data_dir) for _ in range(WARM_START_COUNT)), strict=True)
    print(f"warm start: {statistics.median(starts):.1f} s, stop: {statistics.median(stops):.1f} s")


if __name__ == "__main__":
    main()
