import types
from concurrent.futures import ThreadPoolExecutor

import pytest

from compatmatrix.execute import schedule
from compatmatrix.execute.schedule import Cost, Queue, starting_order


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = types.SimpleNamespace(now=0.0)
    monkeypatch.setattr(schedule, "time", types.SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def cell(name):
    """Its first letter is its environment."""
    return types.SimpleNamespace(id=name, lock_name=name[0], producer=None)


def job(name, memory=None):
    return types.SimpleNamespace(cell=cell(name), memory=memory)


def queue_of(jobs, unprepared=0, costs=None, memory=None):
    queue = Queue(len(jobs) + unprepared, costs or {}, memory and (lambda: memory))
    for rank, waiting in enumerate(jobs):
        queue.put(rank, waiting)
    return queue


def take(queue, count=1):
    return " ".join(queue.take().cell.id for _ in range(count))


def take_after(queue, event):
    """What a worker gets that must wait until `event`."""
    with ThreadPoolExecutor(1) as pool:
        taken = pool.submit(take, queue)
        with pytest.raises(TimeoutError):
            taken.result(0.05)
        event()
        return taken.result(30)


def test_new_cells_lead_one_an_environment_and_the_rest_go_longest_first():
    costs = {"c1": Cost(5, 0), "d1": Cost(50, 0)}
    order = starting_order([cell(name) for name in ["c1", "a1", "a2", "b1", "d1"]], costs)
    assert [c.id for c in order] == ["a1", "b1", "a2", "d1", "c1"]


def test_other_environments_go_ahead_of_one_that_has_just_started():
    queue = queue_of([job("a1"), job("a2"), job("b1"), job("b2")])
    assert take(queue, 4) == "a1 b1 a2 b2"
    assert queue.take() is None


@pytest.mark.parametrize("end", ["time", "result"])
def test_the_head_start_ends(clock, end):
    queue = queue_of([job("a1"), job("a2"), job("b1")])
    first = queue.take()
    if end == "time":
        clock.now += 60
    else:
        queue.done(first)
    assert take(queue, 2) == "a2 b1"


def test_a_second_cell_waits_for_an_environment_that_is_nearly_ready():
    queue = queue_of([job("a1"), job("a2")], unprepared=1)
    assert take(queue) == "a1"
    assert take_after(queue, lambda: queue.put(2, job("b1"))) == "b1"


def test_a_slow_install_does_not_keep_a_core_idle(clock):
    queue = queue_of([job("a1"), job("a2")], unprepared=1)
    assert take(queue) == "a1"
    assert take_after(queue, lambda: setattr(clock, "now", 5)) == "a2"


def test_cells_wait_for_memory_but_one_always_runs():
    jobs = [job("a1", 6), job("b1", 20), job("c1", 20)]
    queue = queue_of(jobs, costs={"c1": Cost(1, 4)}, memory=10)
    assert take(queue, 2) == "a1 c1"
    queue.done(jobs[0])
    assert take_after(queue, lambda: queue.done(jobs[2])) == "b1"
