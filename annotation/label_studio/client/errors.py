from inference.errors import InputError


class LabelStudioError(InputError):
    """A request to Label Studio failed. The message gives the cause and the remedy.

    `status` is the HTTP status, if any. `may_have_succeeded` is set if the server may have done the work.
    """

    def __init__(self, message: str, *, status: int | None = None, may_have_succeeded: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.may_have_succeeded = may_have_succeeded


class UnavailableError(LabelStudioError):
    """The server is unreachable or rejects the token, so every other request would fail too."""


class NotFoundError(LabelStudioError):
    """A 404 from Label Studio itself, as opposed to one from a proxy in front of it."""
