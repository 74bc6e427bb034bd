import shutil
from pathlib import Path

import pytest

TESTS = Path(__file__).parent.parent


@pytest.fixture
def stored(tmp_path):
    """A fresh copy of the runs that release 0.1.0 stored."""
    shutil.unpack_archive(TESTS / "stored/release-0.1.0.tar.xz", tmp_path / "stored", filter="data")
    return tmp_path / "stored"
