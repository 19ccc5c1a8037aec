import subprocess
import sys

from support.processes import build_environment


def test_a_command_that_has_loaded_torch_exits_without_warnings(tmp_path):
    code = "import torch._dynamo; from differentia.cli.main import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", code, "--version"],
        env=build_environment(tmp_path),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr) == (0, "")


def test_a_character_outside_the_terminal_encoding_is_escaped(tmp_path):
    code = "import atexit; atexit.register(print, 'café'); from differentia.cli.main import main; main()"
    env = build_environment(tmp_path) | {"PYTHONIOENCODING": "ascii"}
    assert b"caf\\xe9" in subprocess.check_output([sys.executable, "-c", code, "--version"], env=env)


def test_help_imports_no_slow_library(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "differentia", "--help"]
    result = subprocess.run(
        command, env=build_environment(tmp_path), capture_output=True, text=True, check=True
    )
    modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in modules
    assert not modules & {"django", "numpy", "pydantic", "torch"}
