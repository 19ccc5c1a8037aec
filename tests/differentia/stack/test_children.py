from differentia.stack.children import ChildProcess
from inference.errors import InputError


def test_a_failed_start_is_logged_and_retried_after_a_delay(caplog):
    def start_process():
        raise InputError("Its port is taken.")

    child = ChildProcess("The server", start_process)
    child.ensure_running()
    child.ensure_running()
    assert caplog.text.count("Its port is taken.") == 1
    child.started_at -= child.restart_delay
    child.ensure_running()
    assert caplog.text.count("Its port is taken.") == 2
