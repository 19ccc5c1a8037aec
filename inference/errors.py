"""The exceptions that every interface reports to its user."""


class InputError(ValueError):
    """Invalid input or configuration. Every interface shows the message to the user unchanged."""


class EndpointError(InputError):
    """A model endpoint rejected a request or returned an unusable response. Retrying will not help."""


class RequestLimitError(InputError):
    """A job would exceed `DIFFERENTIA_ENDPOINT_MAX_REQUESTS`."""


class EndpointOutageError(Exception):
    """A model endpoint is unreachable, overloaded or rate-limited after all retries. Retry later.

    `host` identifies the endpoint. `retry_after_seconds` is its `Retry-After` header, or 0 without one.
    """

    def __init__(self, message: str, host: str = "", retry_after_seconds: float = 0) -> None:
        super().__init__(message)
        self.host = host
        self.retry_after_seconds = retry_after_seconds
