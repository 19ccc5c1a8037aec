"""A Django app for fault-injection tests. Its jobs run for a given number of steps and record each one."""

from support.processes import PYTHON_PATH, ROOT, run_command

SETTINGS = {
    "DJANGO_SETTINGS_MODULE": "support.fault_injection.settings",
    "PYTHONPATH": f"{PYTHON_PATH}:{ROOT / 'tests'}",
}
CREATE_STEP_TABLE = "CREATE TABLE IF NOT EXISTS fault_injection_step (job bigint, step int, worker int)"


def call_seed_function(env, call):
    """Evaluate `call`, such as "create_history()", on `seed_data.py` in the install. Return its stdout."""
    script = f"from support.fault_injection import seed_data; seed_data.{call}"
    return run_command(
        env | {"PYTHONPATH": SETTINGS["PYTHONPATH"]}, "shell", "--no-imports", "-c", script
    ).stdout
