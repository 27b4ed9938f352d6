package workers;

import java.util.ArrayList;
import java.util.List;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import rig.Route;
import rig.Task;

/** Locks left to the watchdog. They are taken a second apart, so that a fault meets every phase of its round. */
final class HeldLocks {
  static final int COUNT = 10;

  private static final long SPACING_MS = 1_000;
  private static final long POLL_MS = 500;
  private static final long HOLDER = 1;

  private final List<RLock> locks = new ArrayList<>();

  HeldLocks(RedissonClient client) throws InterruptedException {
    for (int i = 0; i < COUNT; i++) {
      Thread.sleep(SPACING_MS);
      RLock lock = client.getLock(Route.freshName());
      new Task<>(lock.lockAsync(HOLDER)).result();
      locks.add(lock);
    }
  }

  /** Waits until each lock has either lapsed or shown that its watchdog still runs, and frees them. */
  long countLost() {
    List<Task<Boolean>> checks = locks.stream().map(lock -> Task.call(() -> isKept(lock))).toList();
    long lost = checks.stream().filter(kept -> !kept.result()).count();
    locks.forEach(lock -> lock.unlockAsync(HOLDER));
    return lost;
  }

  /** It takes two renewals: Redisson 3.16 may give up on a renewal that then takes effect. */
  private static boolean isKept(RLock lock) throws Exception {
    Errors ofTheCheck = new Errors();
    long previousMs = Long.MAX_VALUE;
    for (int renewals = 0; renewals < 2; Thread.sleep(POLL_MS)) {
      long leftMs = ofTheCheck.retry(lock::remainTimeToLive);
      if (leftMs < 0) {
        return false;
      }
      renewals += leftMs > previousMs ? 1 : 0;
      previousMs = leftMs;
    }
    return ofTheCheck.retry(() -> lock.isHeldByThread(HOLDER));
  }
}
