import multiprocessing
import os
import time

import pytest

from ftmkit.errors import UserError
from ftmkit.learning import parallel


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "cpu_count", lambda: 2)


def interrupt(_):
    raise KeyboardInterrupt


def test_results_come_in_order_from_other_processes():
    found = parallel.run_all([lambda _, n=n: (n, os.getpid()) for n in range(5)], print)
    assert [n for n, pid in found if pid != os.getpid()] == [*range(5)]


def test_an_interruption_ends_the_workers_in_the_middle_of_their_tasks():
    with pytest.raises(KeyboardInterrupt):
        parallel.run_all([print, *[lambda _: time.sleep(3600)] * 4], interrupt)
    assert not multiprocessing.active_children()


def test_a_killed_worker_gets_a_message():
    with pytest.raises(UserError, match="was killed"):
        parallel.run_all([lambda _: os._exit(9)] * 2, print)
