"""Cells, their identity, and a store that loses nothing."""

import errno
import json
import os
import resource
import signal

import pytest

from pacjax.errors import Notice, StoreError
from pacjax.sweep import files
from pacjax.sweep.cells import Cell, Task
from pacjax.sweep.compilation import CompilationCache
from pacjax.sweep.running import fill_store
from pacjax.sweep.store import Store

TASK = Task("draw", 1, lambda seeds, **settings: {"value": seeds.rng().normal()})


class Here:
    jobs = 1

    def compute(self, cells):
        return ((cell, {"result": cell.compute(), "seconds": 0.0}) for cell in cells)


def fill(store, sizes):
    return fill_store("test", [Cell(TASK, {"size": size}) for size in sizes], store, Here())


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path, "first")
    assert fill(store, [1, 2, 3]) == 3
    return store


def test_identity_comes_from_settings_seed_and_revision_alone():
    cell = Cell(TASK, {"a": 2, "b": 0.3})
    assert cell.id == "27ddf44126a86515"  # Stored results depend on it.
    assert Cell(TASK, {"b": 0.1 + 0.2, "a": 2.0, "new": None}, labels={"arm": "x"}).id == cell.id
    revised = Task("draw", 2, TASK.function)
    others = [
        Cell(TASK, {"a": 3, "b": 0.3}),
        Cell(TASK, cell.settings, seed=1),
        Cell(revised, cell.settings),
    ]
    assert len({cell.id, *(other.id for other in others)}) == 4
    assert len({each.compute()["value"] for each in [cell, *others[:2]]}) == 3


def test_reordering_or_adding_computes_only_new_cells(store):
    assert fill(store, [3, 1, 2]) == 0
    assert fill(store, [4, 2, 1, 3]) == 1


def test_another_experiment_borrows_equal_cells(store):
    second = Store(store.root, "second")
    assert fill(second, [2, 5]) == 1
    assert len(second.read("draw")) == 2


def test_a_truncated_file_costs_only_the_torn_cell(store):
    before, path = store.read("draw"), store.path("draw")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.warns(Notice, match="1 truncated or damaged line"):
        assert fill(store, [1, 2, 3]) == 1
    assert store.read("draw") == before
    assert path.with_suffix(".damaged").stat().st_size > 0


def test_a_newer_format_is_refused_and_left_alone(store):
    with store.path("draw").open("a") as file:
        file.write(json.dumps({"format": files.FORMAT + 1}) + "\n")
    before = store.path("draw").read_bytes()
    with pytest.raises(StoreError, match=r"format version 2.*Upgrade"):
        fill(store, [1, 9])
    assert store.path("draw").read_bytes() == before


def test_a_write_that_stops_halfway_is_undone(store):
    before = store.path("draw").read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 10, limits[1]))
    try:
        with pytest.raises(StoreError, match="size limit"):
            store.add("draw", [{"id": "x" * 100}])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert store.path("draw").read_bytes() == before


@pytest.mark.parametrize(
    ("code", "message"), [(errno.ENOSPC, "disk is full"), (errno.EROFS, "read-only")]
)
def test_a_full_or_read_only_disk_gets_a_clear_message(store, monkeypatch, code, message):
    """The system's refusal is simulated, since file modes do not bind root."""
    before, table = store.path("draw").read_bytes(), store.folder / "table.csv"
    files.write_file(table, "old")

    def refuse(descriptor):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(StoreError, match=message):
        fill(store, [4])
    with pytest.raises(StoreError, match=message):
        files.write_file(table, "new")
    assert (store.path("draw").read_bytes(), table.read_text()) == (before, "old")
    assert not list(store.folder.glob("*.partial"))


def test_compilation_cache_shares_whole_entries_only(tmp_path):
    cache = CompilationCache(tmp_path)
    (cache.private / "whole").write_bytes(b"12345")
    (cache.private / "cut").write_bytes(b"12345")
    cache.exchange()
    (cache.private / "unfinished").write_bytes(b"1")
    (cache.shared / "cut.5").write_bytes(b"12")
    later = CompilationCache(tmp_path)
    later.exchange()
    assert [entry.name for entry in later.private.iterdir()] == ["whole"]
