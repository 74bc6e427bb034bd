"""Read settings from a TOML file, also as Windows editors save it."""

import codecs
import re
import tomllib
from pathlib import Path
from typing import Any

from pacjax.errors import UsageError


def _decode(raw: bytes) -> str:
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16")
    if b"\0" in raw[:2]:
        return raw.decode("utf-16-be" if raw[0] == 0 else "utf-16-le")
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        return raw.decode("cp1252")


def _beside(value: Any, folder: Path) -> Any:
    """A target's file is looked for beside the configuration first, then as it is written."""
    if isinstance(value, list):
        return [_beside(item, folder) for item in value]
    if isinstance(value, dict):
        return {key: _beside(item, folder) for key, item in value.items()}
    if isinstance(value, str) and ".py:" in value:
        file, _, name = value.replace("\\", "/").rpartition(":")
        return f"{folder / file if (folder / file).is_file() else file}:{name}"
    return value


def read_config(path: Path) -> dict[str, Any]:
    """Top-level keys are settings, `profile` or `seed`. A table [NAME] is for one experiment."""
    try:
        text = re.sub(r"\r+\n?", "\n", _decode(path.read_bytes()))
        text = text.replace("\N{NO-BREAK SPACE}", " ")  # As pasted from a page or a document.
        values = tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise UsageError(f"{path} is not text that pacjax can read. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f"{path} is not valid TOML: {error}. Write lines such as dim = [1, 2], with straight "
            "quotes around text and single quotes around a Windows path."
        ) from error
    settings = values.pop("settings") if isinstance(values.get("settings"), dict) else {}
    return dict(_beside({**values, **settings}, path.parent))
