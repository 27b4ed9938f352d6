package scenarios;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rig.Task.LONG_LEASE_MS;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.redisson.api.RLock;
import org.redisson.api.RLockReactive;
import rig.Fleet;
import rig.Route;
import rig.Scenario;
import rig.Task;

class ReentrantLockTest {
  @Scenario
  void nestedHoldsOutlastOneLease(Route route, String name) throws Exception {
    long leaseMs = 9_000;
    RLock lock = route.client().getLock(name);
    assertTrue(lock.tryLock(0, leaseMs, MILLISECONDS));
    Task<List<Boolean>> rivals = Task.call(() -> Task.inParallel(2, () -> lock.tryLock(leaseMs + 500, leaseMs, MILLISECONDS)));
    for (int depth = 2; depth <= 3; depth++) {
      Thread.sleep(leaseMs * 2 / 5);
      assertTrue(lock.tryLock(0, leaseMs, MILLISECONDS));
    }
    assertEquals(List.of(false, false), rivals.result());
    for (int depth = 3; depth > 0; depth--) {
      assertEquals(depth, lock.getHoldCount());
      lock.unlock();
    }
    assertFalse(lock.isLocked());
  }

  @Scenario
  void unlockWakesAWaiter(Route route, String name) {
    RLock lock = route.client().getLock(name);
    lock.lock(LONG_LEASE_MS, MILLISECONDS);
    Task<Void> waiter = Task.run(() -> route.briefClient().getLock(name).lock(LONG_LEASE_MS, MILLISECONDS)).assertWaiting();
    lock.unlock();
    waiter.result();
    assertTrue(lock.isLocked());
    assertFalse(lock.isHeldByCurrentThread());
  }

  @Scenario
  void watchdogKeepsTheLock(Route route, String name) throws Exception {
    RLock lock = route.briefClient().getLock(name);
    lock.lock();
    assertFalse(route.client().getLock(name).tryLock(Route.SHORT_WATCHDOG_MS * 3 / 2, MILLISECONDS));
    lock.unlock();
    assertFalse(lock.isLocked());
  }

  @Test
  void defaultWatchdogKeepsALockAndAReadLock() throws Exception {
    Fleet.ready();
    String name = Route.freshName();
    RLock lock = Route.FOLLOWER.client().getLock(name);
    RLock readLock = Route.FOLLOWER.client().getReadWriteLock(name + ":rw").readLock();
    lock.lock();
    readLock.lock();
    assertFalse(Route.LEADER.client().getLock(name).tryLock(33, SECONDS));
    assertFalse(Route.LEADER.client().getReadWriteLock(name + ":rw").writeLock().tryLock());
    lock.unlock();
    readLock.unlock();
  }

  @Scenario
  void leaseEndsByItselfAndNotEarly(Route route, String name) {
    long leaseMs = 2_000;
    RLock lock = route.client().getLock(name);
    long start = System.nanoTime();
    lock.lock(leaseMs, MILLISECONDS);
    Task.run(() -> lock.lock(LONG_LEASE_MS, MILLISECONDS)).result();
    assertTrue(Task.millisSince(start) >= leaseMs);
    assertThrows(IllegalMonitorStateException.class, lock::unlock);
  }

  @Scenario
  void unlockByAnotherThreadThrows(Route route, String name) {
    RLock lock = route.client().getLock(name);
    lock.lock(LONG_LEASE_MS, MILLISECONDS);
    Task.call(() -> assertThrows(IllegalMonitorStateException.class, lock::unlock)).result();
    assertTrue(lock.isHeldByCurrentThread());
    long leftMs = lock.remainTimeToLive();
    assertTrue(leftMs > LONG_LEASE_MS / 2 && leftMs <= LONG_LEASE_MS, leftMs + " ms left");
  }

  @Scenario
  void forceUnlockFreesTheLockForItsWaiter(Route route, String name) {
    RLock lock = route.client().getLock(name);
    assertFalse(lock.forceUnlock());
    lock.lock(LONG_LEASE_MS, MILLISECONDS);
    lock.lock(LONG_LEASE_MS, MILLISECONDS);
    Task<Void> waiter = Task.run(() -> lock.lock(LONG_LEASE_MS, MILLISECONDS)).assertWaiting();
    assertTrue(route.briefClient().getLock(name).forceUnlock());
    waiter.result();
    assertEquals(0, lock.getHoldCount());
  }

  @Scenario
  void asyncCalls(Route route, String name) {
    RLock lock = route.client().getLock(name);
    new Task<>(lock.lockAsync(LONG_LEASE_MS, MILLISECONDS, 1)).result();
    assertFalse(new Task<>(lock.tryLockAsync(2)).result());
    Task<Void> second = new Task<>(lock.lockAsync(LONG_LEASE_MS, MILLISECONDS, 2)).assertWaiting();
    new Task<>(lock.unlockAsync(1)).result();
    second.result();
    assertTrue(lock.isHeldByThread(2));
  }

  @Scenario
  void reactiveCalls(Route route, String name) {
    RLockReactive lock = route.client().reactive().getLock(name);
    lock.lock(LONG_LEASE_MS, MILLISECONDS, 1).block(Task.PATIENCE);
    assertEquals(false, lock.tryLock(2).block(Task.PATIENCE));
    Task<Void> second = new Task<>(lock.lock(LONG_LEASE_MS, MILLISECONDS, 2).toFuture()).assertWaiting();
    lock.unlock(1).block(Task.PATIENCE);
    second.result();
    assertEquals(false, lock.unlock(2).then(lock.isLocked()).block(Task.PATIENCE));
  }

  @Scenario
  void spinLock(Route route, String name) {
    RLock lock = route.client().getSpinLock(name);
    lock.lock(LONG_LEASE_MS, MILLISECONDS);
    lock.lock(LONG_LEASE_MS, MILLISECONDS);
    Task<Void> waiter = Task.run(() -> lock.lock(LONG_LEASE_MS, MILLISECONDS));
    lock.unlock();
    waiter.assertWaiting();
    lock.unlock();
    waiter.result();
    assertFalse(lock.tryLock());
  }
}
