"""Times the exports that grow with the database, against a plain COPY of the same rows."""

from functools import cache, partial

from annotation.pool.import_export.exports import FORMATS
from annotation.voting.services.campaigns import get_or_create_default_campaign
from benchmarks.speed.clients import InterfaceClients, run_command
from benchmarks.speed.databases import measure_copy_out, restore_database
from benchmarks.speed.measurement import (
    SIZES,
    BenchmarkOptions,
    OperationsByInterface,
    measure_in_subprocess,
    print_result,
)
from inference.paths import get_data_directory

COPY_QUERIES = {
    "votes": "SELECT * FROM voting_vote",
    "verdicts": "SELECT * FROM voting_question",
    "pool": "SELECT * FROM pool_sample s JOIN pool_hypothesis h ON h.id = s.hypothesis_id",
}


def run_part(options: BenchmarkOptions) -> None:
    for size in SIZES:
        restore_database(size)
        get_copy_seconds = cache(lambda name: min(measure_copy_out(COPY_QUERIES[name]) for _ in range(2)))
        for label, operation in options.select_operations(_build_features(InterfaceClients()), size):
            print_result(
                label, *measure_in_subprocess(operation), get_copy_seconds(label.split()[1].rstrip(","))
            )


def _build_features(clients: InterfaceClients) -> dict[str, OperationsByInterface]:
    def build_downloads(path: str) -> OperationsByInterface:
        return {
            "page": partial(clients.download_path, path),
            "REST": partial(clients.download_path, f"/api{path}"),
        }

    features = {
        f"export {name}": build_downloads(f"/campaigns/{get_or_create_default_campaign().pk}/export/{name}/")
        for name in ("votes", "verdicts")
    }
    for extension in FORMATS:
        features[f"export pool as {extension}"] = {
            **build_downloads(f"/pool/export/?format={extension}"),
            "command": partial(run_command, "pool", "export", get_data_directory() / f"pool.{extension}"),
        }
    return features
