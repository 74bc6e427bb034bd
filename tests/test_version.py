"""The package, the citation file and the changelog name the same version."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_versions_agree():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text()
    releases = re.findall(r"^## (\d.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)
    assert releases[0] == version
