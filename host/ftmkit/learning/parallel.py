"""Running the folds of a cross-validation on all cores."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from threading import Thread
from typing import Any, TypeVar

from joblib import cpu_count, wrap_non_picklable_objects

from ..errors import UserError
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
    lifeline = multiprocessing.Pipe(duplex=False)
    pool = ProcessPoolExecutor(
        workers, multiprocessing.get_context("fork"), _start, (tasks, *lifeline)
    )
    try:
        results = []
        for future in [pool.submit(_run, number) for number in range(len(tasks))]:
            results.append(future.result())
            advance(share)
        return results
    except BrokenProcessPool:
        raise UserError("A worker was killed. LOKY_MAX_CPU_COUNT=1 takes less memory.") from None
    finally:
        lifeline[1].close()
        pool.shutdown()


def _start(tasks: Sequence[Callable[[Advance], Any]], reader: Any, writer: Any) -> None:
    """A worker ends at once when its parent is done or dead, since it holds the parent's locks."""
    global _tasks
    _tasks = tasks
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    writer.close()
    Thread(target=lambda: reader.poll(None) and os._exit(0), daemon=True).start()


def _run(number: int) -> Any:
    """A result may hold a user's estimator, and that a lambda."""
    return wrap_non_picklable_objects(_tasks[number](lambda _: None), keep_wrapper=False)
