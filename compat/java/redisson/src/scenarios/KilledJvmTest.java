package scenarios;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rig.Task.LONG_LEASE_MS;

import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.redisson.api.RLock;
import rig.Fleet;
import rig.Peer;
import rig.Release;
import rig.Route;
import rig.Task;

/** Each scenario spends one JVM, on the leader and on a follower at once. */
class KilledJvmTest {
  private static final List<Route> ROUTES = List.of(Route.LEADER, Route.FOLLOWER);

  private final String name = Route.freshName();

  @Test
  void itsLockFreesAfterItsLease() throws Exception {
    Fleet.ready();
    Peer doomed = new Peer();
    String prefix = name;
    onEachRoute(route -> doomed.start(() -> route.briefClient().getLock(prefix + route).tryLock()).result());
    doomed.kill();
    onEachRoute(route -> {
      RLock lock = route.client().getLock(name + route);
      long start = System.nanoTime();
      long leftMs = lock.remainTimeToLive();
      assertTrue(leftMs > 0 && leftMs <= Route.SHORT_WATCHDOG_MS, leftMs + " ms left");
      lock.lock(LONG_LEASE_MS, MILLISECONDS);
      assertTrue(Task.millisSince(start) >= leftMs);
    });
  }

  @Test
  void aFairLockMovesPastItsWaiter() throws Exception {
    Fleet.ready();
    Peer doomed = new Peer();
    String prefix = name;
    onEachRoute(route -> doomed.start(() -> Release.briefFairLock(route, prefix + route).isLocked()).result());
    for (Route route : ROUTES) {
      Release.briefFairLock(route, name + route).lock();
      doomed.start(() -> {
        Release.briefFairLock(route, prefix + route).lock();
        return true;
      });
      FairLockTest.awaitQueued(route, name + route, 1);
    }
    doomed.kill();
    ROUTES.forEach(route -> Release.briefFairLock(route, name + route).unlock());
    onEachRoute(route -> {
      RLock lock = Release.briefFairLock(route, name + route);
      assertFalse(lock.tryLock(), "it is the dead waiter's turn");
      lock.lock();
      FairLockTest.awaitQueued(route, name + route, 0);
      lock.unlock();
    });
  }

  private static void onEachRoute(Consumer<Route> step) {
    ROUTES.stream().map(route -> Task.run(() -> step.accept(route))).toList().forEach(Task::result);
  }
}
