"""How an error is put to a user, in every front end.

The package's own refusals are ValueErrors that give the cause and the remedy. They name a setting
as "the option axes", which is a keyword in Python, a flag on the command line and a control in a
dock, so that no front end needs to reword them.
"""


def is_expected(error: BaseException) -> bool:
    """Whether the error is about the user's input or files, and not a fault of ours."""
    return isinstance(error, ValueError | OSError)


def message_for(error: BaseException) -> str:
    """One line that says what went wrong."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    text = " ".join(str(error).split())
    return text if isinstance(error, ValueError) else f"{type(error).__name__}: {text}"
