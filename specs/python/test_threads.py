"""The port on the operating system's threads and clock, which the scheduler replaces elsewhere."""

import math
import threading
import unittest
from functools import partial

from port.pool import Pool
from port.values import Settings, State, Task


class RealThreads(unittest.TestCase):
    def test_a_tree_of_tasks_runs_whole_on_a_small_blocking_pool(self) -> None:
        def leaves(depth: int) -> int:
            if depth == 0:
                return 1
            children = [pool.submit(Task(partial(leaves, depth - 1))) for _ in range(2)]
            return sum(int(str(pool.join(child))) for child in children)

        threads = threading.active_count()
        with Pool(Settings(core=1, max=3, capacity=2, when_full="block")) as pool:
            root = pool.submit(Task(partial(leaves, 8)))
        self.assertEqual(pool.join(root), 256)
        self.assertEqual((pool.state(), pool.stats().completed), (State.TERMINATED, 511))
        self.assertEqual(threading.active_count(), threads)

    def test_a_timed_shutdown_ends_a_sleep(self) -> None:
        pool = Pool(Settings(core=1, max=1))
        sleeper = pool.submit(Task(partial(pool.sleep, math.inf)))
        late = pool.submit(Task(int))
        self.assertEqual(pool.shutdown_within(0.01, math.inf), ("interrupted", [late]))
        self.assertIs(pool.join(sleeper), False)
