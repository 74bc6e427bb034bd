"""Read settings from a TOML file, also as Windows editors save it."""

import re
import tomllib
from pathlib import Path
from typing import Any

from charset_normalizer import from_path

from pacjax.errors import UsageError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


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
        if (match := from_path(path, cp_isolation=_ENCODINGS, threshold=1.0).best()) is None:
            raise UsageError(f"{path} is not text that pacjax can read. Save it as UTF-8.")
        text = re.sub(r"\r+\n?", "\n", str(match))
        text = text.replace("\N{NO-BREAK SPACE}", " ")  # As pasted from a page or a document.
        values = tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f"{path} is not valid TOML: {error}. Write lines such as dim = [1, 2], with straight "
            "quotes around text and single quotes around a Windows path."
        ) from error
    settings = values.pop("settings") if isinstance(values.get("settings"), dict) else {}
    return dict(_beside({**values, **settings}, path.parent))
