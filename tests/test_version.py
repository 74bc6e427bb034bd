"""The package, the citation file and the changelog name the same version."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_versions_agree():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text()
    assert re.search("^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1] == version
