"""Running the folds of a cross-validation on all cores."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from threading import Thread
from typing import Any, TypeVar

from joblib import cpu_count

from . import Advance

Result = TypeVar("Result")

_tasks: Sequence[Callable[[Advance], Any]] = ()  # in a worker


def run_all(tasks: Sequence[Callable[[Advance], Result]], advance: Advance) -> list[Result]:
    """Each task's result, in order. The results do not depend on the count of cores.

    Workers are forked, as others would import scikit-learn anew. Only Linux does that safely.
    """
    share, workers = 1 / len(tasks), min(len(tasks), cpu_count())
    if sys.platform != "linux" or workers < 2 or multiprocessing.current_process().daemon:
        return [task(lambda done: advance(done * share)) for task in tasks]
    with ProcessPoolExecutor(
        workers, multiprocessing.get_context("fork"), _start, (tasks,)
    ) as pool:
        results = []
        for result in pool.map(_run, range(len(tasks))):
            results.append(result)
            advance(share)
        return results


def _start(tasks: Sequence[Callable[[Advance], Any]]) -> None:
    """A worker ends silently on Ctrl-C, and with its parent, whose locks it holds too."""
    global _tasks
    _tasks, parent = tasks, multiprocessing.parent_process()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: Any) -> None:
    parent.join()
    os._exit(1)


def _run(number: int) -> Any:
    return _tasks[number](lambda _: None)
