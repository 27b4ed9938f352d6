package scenarios;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rig.Task.LONG_LEASE_MS;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.redisson.api.RCountDownLatch;
import org.redisson.api.RPermitExpirableSemaphore;
import org.redisson.api.RSemaphore;
import rig.Fleet;
import rig.Route;
import rig.Scenario;
import rig.Task;

class SemaphoreTest {
  @Scenario
  void threeOfTenThreadsAreInsideAtMost(Route route, String name) {
    RSemaphore semaphore = route.client().getSemaphore(name);
    assertTrue(semaphore.trySetPermits(3));
    assertFalse(semaphore.trySetPermits(9));
    AtomicInteger inside = new AtomicInteger();
    AtomicInteger most = new AtomicInteger();
    CountDownLatch full = new CountDownLatch(3);
    Task.inParallel(10, () -> {
      for (int visit = 0; visit < 3; visit++) {
        semaphore.acquire();
        most.accumulateAndGet(inside.incrementAndGet(), Math::max);
        full.countDown();
        full.await();
        Thread.sleep(30);
        inside.decrementAndGet();
        semaphore.release();
      }
      return true;
    });
    assertEquals(3, most.get());
    assertEquals(3, semaphore.availablePermits());
  }

  @Scenario
  void anExpiredPermitGoesToTheWaiter(Route route, String name) throws Exception {
    long leaseMs = 2_000;
    RPermitExpirableSemaphore semaphore = route.client().getPermitExpirableSemaphore(name);
    assertTrue(semaphore.trySetPermits(2));
    String kept = semaphore.acquire();
    long startMs = System.currentTimeMillis(); // These leases are on the client's wall clock.
    String expiring = semaphore.acquire(leaseMs, MILLISECONDS);
    String next = Task.call(() -> semaphore.acquire(LONG_LEASE_MS, MILLISECONDS)).result();
    assertTrue(System.currentTimeMillis() - startMs >= leaseMs);
    assertFalse(semaphore.tryRelease(expiring));
    assertNull(semaphore.tryAcquire());
    assertTrue(semaphore.updateLeaseTime(next, LONG_LEASE_MS, MILLISECONDS));
    semaphore.release(next);
    semaphore.release(kept);
    assertEquals(2, semaphore.availablePermits());
  }

  @Scenario
  void aLatchOfSixIsCountedDownInAnotherJvm(Route route, String name) {
    RCountDownLatch latch = route.client().getCountDownLatch(name);
    assertTrue(latch.trySetCount(6));
    Task<Void> waiter = Task.run(latch::await);
    for (long left = 5; left >= 0; left--) {
      if (left == 0) {
        waiter.assertWaiting();
      }
      assertEquals(left, Fleet.ready().start(() -> {
        RCountDownLatch there = route.client().getCountDownLatch(name);
        there.countDown();
        return there.getCount();
      }).result());
    }
    waiter.result();
  }
}
