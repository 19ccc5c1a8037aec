import json

from differentia.stack.layout import get_embedded_database_url
from differentia.stack.postgres import run_postgres
from inference.runtime import Model, current_models, load_verifier
from support.clusters import copy_migrated_cluster
from support.processes import (
    DIFFERENTIA_COMMAND,
    build_environment,
    is_alive,
    run_command,
    run_in_background,
    wait_until,
)
from support.stack import execute_sql
from support.training import CUSTOM_HYPOTHESIS, VERIFIER, create_shallow_model, create_ticket_examples


def test_a_killed_run_resumes_and_its_version_can_be_promoted_and_exported(
    tmp_path, tmp_path_factory, monkeypatch
):
    data_directory = tmp_path / "data"
    copy_migrated_cluster(data_directory)
    base = create_shallow_model(VERIFIER, tmp_path_factory.getbasetemp())
    env = build_environment(
        data_directory, DIFFERENTIA_VERIFIER_MODEL=str(base), DIFFERENTIA_PRECISION="float32"
    )
    rows = [f"{row.hypothesis},{row.text},{row.holds}" for row in create_ticket_examples()[::10]]
    (tmp_path / "pool.csv").write_text("\n".join(["hypothesis,text,label", *rows]))
    run_command(env, "pool", "import", tmp_path / "pool.csv")

    def read_job_column(column):
        rows = execute_sql(
            get_embedded_database_url(data_directory),
            f"SELECT {column} FROM jobs_job WHERE queue = 'training'",
        )
        return rows and rows[0][0]

    with run_postgres(data_directory):
        log = tmp_path / "log"
        with run_in_background([*DIFFERENTIA_COMMAND, "retrain", "--steps", 20], log, env=env) as command:
            wait_until(lambda: read_job_column("checkpoint->'weights'"), get_diagnostics=log.read_text)
            (trainer,) = (
                child for child in command.children() if "inference.training.child" in child.cmdline()
            )
            command.kill()
            wait_until(lambda: not is_alive(trainer))

        version = json.loads(run_command(env, "retrain", "--json").stdout)
        assert "Resuming from the last checkpoint" in read_job_column("log")
        assert len(version["losses"]) == 20
        assert not version["active"]

        assert "In use: verifier v1" in run_command(env, "models", "promote", "v1").stdout
        run_command(env, "models", "export", 1, tmp_path / "exported")

    monkeypatch.setenv("DIFFERENTIA_DATA_DIR", str(data_directory))
    promoted, exported = (
        load_verifier(model, plain=True).score([(CUSTOM_HYPOTHESIS, "My dog is gone")])
        for model in (current_models().verifier, Model(str(tmp_path / "exported")))
    )
    assert current_models().verifier.revision == "v1"
    assert promoted == exported
