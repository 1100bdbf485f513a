"""The exceptions. Only `EquivError` leaves the package; the others become problems in a result."""


class EquivError(Exception):
    """The call cannot be carried out: a missing path, a bad option, a full disk."""


class ContentError(Exception):
    """Bytes that cannot be taken for what they claim to be. `code` is the code of the `Problem`."""

    code = "damaged"

    def __init__(self, message: str, offset: int | None = None) -> None:
        super().__init__(message, offset)
        self.message = message
        self.offset = offset

    def __str__(self) -> str:
        return self.message


class LimitExceeded(ContentError):
    code = "limit"


class Overdrawn(LimitExceeded):
    """A limit on a whole file, so none of its other members is tried."""


class Unreadable(ContentError):
    """The operating system did not hand over the bytes."""

    code = "unreadable"


class Unsupported(ContentError):
    """Sound for all we know, but in a version or variant that has no reader."""

    code = "unsupported"


class UnknownGpu(EquivError):
    """A name in `--gpus` is mistyped, or newer than this release."""
