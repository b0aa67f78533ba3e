"""The errors that users see. Each is one line that names the cause and, if known, the cure."""


class CotsrfError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(CotsrfError, ValueError):
    """An argument or a file cannot be used as given."""


class ModelError(CotsrfError):
    """A model or its server cannot answer: a wrong key, a paused endpoint, retries used up."""


class WrongKindError(InputError, ModelError):
    """A model cannot give what a method needs of it: text, labels or weights."""


class FingerprintError(CotsrfError):
    """A fingerprint is missing, corrupt, incomplete or of a newer format."""


class HubError(CotsrfError):
    """The Hugging Face Hub refused a request or could not be reached."""
