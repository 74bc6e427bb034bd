"""What this process runs on."""

import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil

from pacjax.sweep import files

_PACKAGES = ("pacjax", "jax", "jaxlib", "numpyro", "optax", "numpy", "scipy", "arviz-stats")


def of_processor(*fields: str) -> str:
    """The first of these fields that Linux gives for the processor, or else its kind."""
    lines = files.read_bytes(Path("/proc/cpuinfo")).decode().splitlines()
    values = (line.partition(":")[2].strip() for line in lines if line.startswith(fields))
    return next(values, platform.processor())


def environment() -> dict[str, Any]:
    """Its `versions` and `hardware`."""
    hardware = {
        "system": f"{platform.system()} {platform.machine()}",
        "processor": of_processor("model name"),
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
    }
    versions = {"python": platform.python_version(), **{p: version(p) for p in _PACKAGES}}
    return {"versions": versions, "hardware": hardware}
