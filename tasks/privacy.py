"""Keeps passwords out of every message, and cells out of the messages that Prefect stores."""

import re
import traceback

from smallbn.errors import InputError, OperationError

_URL = re.compile(r"\w*://\S+")
_PASSWORD = re.compile(
    r"(?<=://)[^\s/:@]*:[^\s/]+(?=@)"
    r"|(?<=://)[^\s/:@\[]+:(?!\d*/)[^\s@]+(?=@)"  # A database takes a slash in a password.
    r"|(?:(?<=http://)|(?<=https://))[^\s/:@]+(?=@)"  # On the web, a name alone is a token.
    r"|(?<=[?&])[\w-]*(?:password|secret|token|sig|signature|key)=[^\s&]+",
    re.IGNORECASE,
)


def redact(text: object) -> str:
    """`text` without the credentials of any URL in it."""
    return _URL.sub(lambda url: _PASSWORD.sub("***", url[0]), str(text))


class Withheld(Exception):
    """Stands in for `error`, whose text may quote cells. Prefect stores the text of this one."""

    error: Exception

    @classmethod
    def around(cls, error: Exception) -> "Withheld":
        text = f"{type(error).__name__}. Its text may quote data, so only the job's console has it."
        if isinstance(error, OperationError | OSError):
            text = redact(error)
        elif not isinstance(error, InputError):
            text += "\n" + "".join(traceback.format_tb(error.__traceback__))
        withheld = cls(text)
        withheld.error = error
        return withheld
