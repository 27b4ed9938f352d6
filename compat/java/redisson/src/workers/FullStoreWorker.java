package workers;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RPermitExpirableSemaphore;
import org.redisson.api.RSemaphore;
import org.redisson.api.RedissonClient;
import org.redisson.client.RedisOutOfMemoryException;
import org.redisson.client.codec.StringCodec;
import rig.Route;

/** Holds each kind of lock while the store is at its memory limit. */
public final class FullStoreWorker {
  private static final long WATCHDOG_MS = 6_000;

  private final RedissonClient client = Redisson.create(Route.FOLLOWER.config().setLockWatchdogTimeout(WATCHDOG_MS));
  private final List<RLock> locks = List.of(
      client.getLock("plain"), client.getFairLock("fair"), client.getSpinLock("spin"),
      client.getReadWriteLock("read").readLock(), client.getReadWriteLock("write").writeLock());
  private final RSemaphore semaphore = client.getSemaphore("semaphore");
  private final RPermitExpirableSemaphore expirable = client.getPermitExpirableSemaphore("expirable");
  private String permit;

  public static void main(String[] args) throws Exception {
    FullStoreWorker worker = new FullStoreWorker();
    Control.serve(Map.of("/hold", worker::hold, "/release", worker::release));
  }

  private boolean hold() throws InterruptedException {
    locks.forEach(RLock::lock);
    semaphore.trySetPermits(10);
    semaphore.acquire();
    expirable.trySetPermits(2);
    permit = expirable.acquire(10, MINUTES);
    fill();
    assertThrows(RedisOutOfMemoryException.class, () -> client.getLock("one too many").lock());
    return true;
  }

  private boolean release() throws InterruptedException {
    Thread.sleep(WATCHDOG_MS * 3 / 2);
    for (RLock lock : locks) {
      fill();
      assertTrue(lock.isHeldByCurrentThread(), lock.getName() + " was renewed");
      lock.unlock();
      assertTrue(!lock.isLocked(), lock.getName() + " is free");
    }
    fill();
    semaphore.release();
    expirable.release(permit);
    return semaphore.availablePermits() == 10 && expirable.availablePermits() == 2;
  }

  /** Leaves no room for the smallest key. */
  private void fill() {
    for (int bytes = 1 << 16; bytes > 0; ) {
      try {
        client.getBucket(Route.freshName(), StringCodec.INSTANCE).set("x".repeat(bytes));
      } catch (RedisOutOfMemoryException full) {
        bytes /= 2;
      }
    }
  }
}
