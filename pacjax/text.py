"""Read a text file that a user names."""

from pathlib import Path

from pacjax.errors import UsageError


def read_text(path: Path, remedy: str | None = None) -> str:
    """The content of a UTF-8 file, with or without the mark that Windows puts first."""
    try:
        if "\0" in (text := path.expanduser().read_text(encoding="utf-8-sig")):
            raise UnicodeError
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. {remedy or 'Save it as UTF-8.'}") from error
    return text
