"""The CPU time of a fit, without what is spent once a process."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import jax.monitoring

from pacjax.sweep.sharing import stopwatch

Fitted = TypeVar("Fitted")


def timed(fit: Callable[[], Fitted]) -> tuple[Fitted, float]:
    """A fit and its CPU seconds. If it had to compile or import, a second run is timed instead."""
    events: list[str] = []

    def listen(event: str, duration_secs: float, **_: Any) -> None:
        events.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        modules, seconds = len(sys.modules), stopwatch()
        fitted = fit()
        if len(sys.modules) > modules or any("/compile/" in event for event in events):
            seconds = stopwatch()
            fitted = fit()
        return fitted, seconds()
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
