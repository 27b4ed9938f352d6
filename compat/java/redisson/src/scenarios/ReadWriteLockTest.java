package scenarios;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rig.Task.LONG_LEASE_MS;

import org.redisson.api.RLock;
import org.redisson.api.RReadWriteLock;
import rig.Route;
import rig.Scenario;
import rig.Task;

class ReadWriteLockTest {
  @Scenario
  void readersShareAndAWriterWaitsForAll(Route route, String name) {
    RLock first = route.client().getReadWriteLock(name).readLock();
    RLock second = route.briefClient().getReadWriteLock(name).readLock();
    first.lock(LONG_LEASE_MS, MILLISECONDS);
    second.lock(LONG_LEASE_MS, MILLISECONDS);
    Task<Void> writer = Task.run(() -> route.client().getReadWriteLock(name).writeLock().lock(LONG_LEASE_MS, MILLISECONDS));
    writer.assertWaiting();
    first.unlock();
    writer.assertWaiting();
    second.unlock();
    writer.result();
  }

  @Scenario
  void aWriterWaitsForAWriter(Route route, String name) {
    RReadWriteLock lock = route.client().getReadWriteLock(name);
    assertWaitsFor(lock.writeLock(), lock.writeLock());
  }

  @Scenario
  void aReaderWaitsForAWriter(Route route, String name) {
    RReadWriteLock lock = route.client().getReadWriteLock(name);
    assertWaitsFor(lock.writeLock(), lock.readLock());
  }

  @Scenario
  void aWriterStepsDownToReader(Route route, String name) {
    RReadWriteLock lock = route.client().getReadWriteLock(name);
    lock.writeLock().lock(LONG_LEASE_MS, MILLISECONDS);
    lock.readLock().lock(LONG_LEASE_MS, MILLISECONDS);
    lock.writeLock().unlock();
    assertFalse(Task.call(lock.writeLock()::tryLock).result());
    assertTrue(Task.call(() -> lock.readLock().tryLock(0, LONG_LEASE_MS, MILLISECONDS)).result());
  }

  @Scenario
  void watchdogKeepsReadAndWriteLocks(Route route, String name) throws Exception {
    RLock read = route.briefClient().getReadWriteLock(name + ":read").readLock();
    RLock write = route.briefClient().getReadWriteLock(name + ":write").writeLock();
    read.lock();
    write.lock();
    assertFalse(route.client().getReadWriteLock(name + ":read").writeLock().tryLock(Route.SHORT_WATCHDOG_MS * 3 / 2, MILLISECONDS));
    assertFalse(route.client().getReadWriteLock(name + ":write").readLock().tryLock());
    read.unlock();
    write.unlock();
  }

  private static void assertWaitsFor(RLock held, RLock wanted) {
    held.lock(LONG_LEASE_MS, MILLISECONDS);
    Task<Void> waiter = Task.run(() -> wanted.lock(LONG_LEASE_MS, MILLISECONDS)).assertWaiting();
    held.unlock();
    waiter.result();
  }
}
