package scenarios;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static rig.Task.LONG_LEASE_MS;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.redisson.api.RLock;
import rig.Route;
import rig.Scenario;
import rig.Task;

class FairLockTest {
  @Scenario
  void grantsInRequestOrder(Route route, String name) {
    RLock lock = route.client().getFairLock(name);
    lock.lock(LONG_LEASE_MS, MILLISECONDS);
    List<Integer> grants = new CopyOnWriteArrayList<>();
    List<Task<Void>> waiters = new ArrayList<>();
    for (int i = 1; i <= 5; i++) {
      int place = i;
      waiters.add(Task.run(() -> {
        lock.lock(LONG_LEASE_MS, MILLISECONDS);
        grants.add(place);
        lock.unlock();
      }));
      awaitQueued(route, name, place);
    }
    lock.unlock();
    waiters.forEach(Task::result);
    assertEquals(List.of(1, 2, 3, 4, 5), grants);
  }

  static void awaitQueued(Route route, String name, int waiters) {
    Task.eventually(waiters + " queued", () -> route.client().getList("redisson_lock_queue:{" + name + "}").size() == waiters);
  }
}
