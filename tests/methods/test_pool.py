import threading

import pytest

from pellucid.methods.pool import Pool


def test_a_task_that_never_reports_cannot_hold_up_a_cancel():
    started, release = threading.Event(), threading.Event()
    finished = []

    def task(item):
        started.set()
        release.wait(60)
        finished.append(item)

    def cancel(_):
        if started.is_set():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Pool(1, cancel).map(task, range(3))
    assert finished == []
    release.set()


def test_the_earliest_error_is_the_one_raised():
    with pytest.raises(ValueError, match="'first'"):
        Pool(2).map(int, ["1", "first", "second"])
