"""redis-py's Lock, with default client settings, through the leader and through a follower."""

import os
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

import redis
from redis.exceptions import LockNotOwnedError

leader = redis.Redis.from_url(os.environ["LEADER_URL"])
follower = redis.Redis.from_url(os.environ["FOLLOWER_URL"])


class LockTest(unittest.TestCase):
    def test_buyers_sell_exactly_the_stock(self):
        stock = 100

        def buy(buyer):
            nonlocal stock
            with (leader, follower)[buyer % 2].lock("py:stock", timeout=60, sleep=0.01):
                left = stock
                if left == 0:
                    return 0
                time.sleep(0.001)
                stock = left - 1
                return 1

        with ThreadPoolExecutor(8) as buyers:
            self.assertEqual(100, sum(buyers.map(buy, range(130))))

    def test_extend_adds_to_the_lease(self):
        lock = follower.lock("py:extended", timeout=100)
        self.assertTrue(lock.acquire())
        lock.extend(500)
        self.assertGreater(leader.ttl("py:extended"), 500)
        lock.reacquire()
        self.assertLessEqual(leader.ttl("py:extended"), 100)

    def test_a_late_holder_cannot_release_the_next_one(self):
        late, waiter = follower.lock("py:lapsed", timeout=0.5), leader.lock("py:lapsed", timeout=600)
        start = time.monotonic()
        self.assertTrue(late.acquire())
        self.assertTrue(waiter.acquire())
        self.assertGreaterEqual(time.monotonic() - start, 0.5)
        self.assertRaises(LockNotOwnedError, late.release)
        self.assertTrue(waiter.owned())


if __name__ == "__main__":
    unittest.main()
