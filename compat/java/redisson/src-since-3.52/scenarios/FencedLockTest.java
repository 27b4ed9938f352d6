package scenarios;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static rig.Task.LONG_LEASE_MS;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.redisson.api.RFencedLock;
import rig.Fleet;
import rig.Operator;
import rig.Route;
import rig.Scenario;
import rig.Task;

class FencedLockTest {
  @Scenario
  void eachHolderGetsAHigherToken(Route route, String name) {
    RFencedLock lock = route.client().getFencedLock(name);
    // On any server, lockAndGetToken(lease, unit) ignores its lease, and tryLockAndGetToken() waits for ever.
    assertEquals(1, lock.tryLockAndGetToken(LONG_LEASE_MS, LONG_LEASE_MS, MILLISECONDS));
    assertNull(Task.call(() -> lock.tryLockAndGetToken(0, MILLISECONDS)).result());
    Task<Long> waiter = Task.call(() -> lock.tryLockAndGetToken(LONG_LEASE_MS, 500, MILLISECONDS)).assertWaiting();
    lock.unlock();
    assertEquals(2, waiter.result());
    assertEquals(3, Task.call(() -> lock.tryLockAndGetToken(LONG_LEASE_MS, LONG_LEASE_MS, MILLISECONDS)).result(), "after a lease ran out");
    assertEquals(3, lock.getToken());
  }

  @Test
  @Tag("lockserver")
  void lockInfoRecognisesIt() {
    Fleet.ready();
    RFencedLock lock = Route.LEADER.client().getFencedLock(Route.freshName());
    lock.lockAndGetToken();
    assertEquals("fenced", Operator.info(lock.getName()).text("kind"));
    lock.unlock();
  }
}
