"""`up --label-studio` and the `label-studio` commands, as real processes."""

import json

import pytest

from support.clusters import copy_migrated_cluster
from support.label_studio import LabelStudioUser
from support.processes import find_free_port, is_listening, wait_until
from support.stack import run_stack

pytestmark = [pytest.mark.label_studio, pytest.mark.usefixtures("require_label_studio")]

CREATE_QUESTION_SCRIPT = """
from annotation.voting.services.campaigns import get_or_create_default_campaign
from annotation.voting.services.questions import QuestionSpec, create_questions
spec = QuestionSpec("holds", {"hypothesis": "is about sports", "text": "A late penalty."})
create_questions(get_or_create_default_campaign(), [spec])
"""


def test_up_starts_a_connected_label_studio_that_syncs_automatically(tmp_path):
    copy_migrated_cluster(tmp_path / "data")
    port = str(find_free_port())
    settings = {"DIFFERENTIA_LABEL_STUDIO_PORT": port, "DIFFERENTIA_VOTES_PER_QUESTION": "1"}
    with run_stack(tmp_path / "data", "--label-studio", "--web-processes", "1", **settings) as stack:
        credentials = json.loads((tmp_path / "data" / "label-studio" / "credentials.json").read_text())
        account = f"http://127.0.0.1:{port}", credentials["token"], credentials["username"]
        stack.run_command("shell", "-c", CREATE_QUESTION_SCRIPT)
        stack.run_command("label-studio", "send")
        (remote_id,) = wait_until(
            lambda: stack.execute_sql("SELECT remote_id FROM label_studio_task WHERE remote_id > 0"), 60
        )[0]

        LabelStudioUser(*account).submit_annotation(remote_id, "no")
        wait_until(lambda: stack.execute_sql("SELECT 1 FROM voting_question WHERE verdict = 'no'"), 60)
        report = json.loads(stack.run_command("label-studio", "sync", "--json").stdout)
        assert (report["problems"], report["counts"]["vote"]) == ([], 0)
        assert credentials["token"] not in stack.output
        assert credentials["password"] not in stack.output

        stack.get_child_process(port).kill()
        wait_until(lambda: "Label Studio ended" in stack.output, 60)
        wait_until(lambda: is_listening(int(port)), get_diagnostics=lambda: stack.output)
        assert LabelStudioUser(*account).call_api("GET", f"tasks/{remote_id}/")

    failed_sync = stack.run_command("label-studio", "sync", check=False)
    assert failed_sync.returncode == 1
    assert "cannot be reached" in failed_sync.stderr
