"""Recognizes the transient errors after which a job is retried instead of failed."""

from dataclasses import dataclass

from botocore.exceptions import ClientError, ConnectionError, HTTPClientError
from psycopg.errors import DiskFull

from annotation.ui.errors import is_disk_full
from inference.errors import EndpointOutageError


@dataclass(frozen=True)
class Outage:
    # Completes the sentence "Waiting for ...".
    condition: str
    min_delay_seconds: float = 0


def find_outage(error: BaseException | None) -> Outage | None:
    """Return the outage that caused `error`, or None if retrying will not help."""
    if error is None:
        return None
    if isinstance(error, DiskFull) or is_disk_full(error):
        return Outage("room on the disk")
    if isinstance(error, EndpointOutageError):
        return Outage(f"the model endpoint {error.host} to answer", error.retry_after_seconds)
    if isinstance(error, ConnectionError | HTTPClientError) or (
        isinstance(error, ClientError) and error.response["ResponseMetadata"]["HTTPStatusCode"] >= 500
    ):
        return Outage("the storage to answer")
    # Django and boto3 wrap the errors of the libraries under them.
    return find_outage(error.__cause__ or getattr(error, "last_exception", None))
