package scenarios;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rig.Task.LONG_LEASE_MS;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import rig.Fleet;
import rig.Operator;
import rig.Operator.Fields;
import rig.Route;
import rig.Scenario;
import rig.Task;

/** What the LOCK commands say of an unmodified client's locks. */
@Tag("lockserver")
class LockViewTest {
  private final String name = Route.freshName();
  private final RedissonClient client = Route.LEADER.client();

  @BeforeAll
  static void connect() {
    Fleet.ready();
  }

  @Test
  void eachKindOfLockIsRecognised() {
    Map.of(
        client.getLock(name + "plain"), "reentrant",
        client.getSpinLock(name + "spin"), "reentrant",
        client.getFairLock(name + "fair"), "fair",
        client.getReadWriteLock(name + "read").readLock(), "read-write",
        client.getReadWriteLock(name + "write").writeLock(), "read-write"
    ).forEach((lock, kind) -> {
      lock.lock();
      long token = Operator.info(lock.getName()).number("token");
      lock.lock();
      Fields info = Operator.info(lock.getName());
      assertEquals(kind, info.text("kind"), lock.getName());
      assertEquals(1, info.number("holders"));
      assertEquals(token, info.number("token"), "after re-entry");
      Fields holder = info.rows("holder-list").get(0);
      assertTrue(holder.text("id").startsWith(thisThreadOf(client)), holder.text("id"));
      assertEquals(2, holder.number("count"));
      lock.unlock();
      lock.unlock();
      assertNull(Operator.info(lock.getName()));
    });
  }

  @Test
  void semaphoresAndLatchesAreRecognised() throws Exception {
    client.getSemaphore(name + "plain").trySetPermits(3);
    client.getSemaphore(name + "plain").acquire();
    assertEquals("semaphore", Operator.info(name + "plain").text("kind"));
    assertEquals(2, Operator.info(name + "plain").number("permits"));

    client.getPermitExpirableSemaphore(name + "expirable").trySetPermits(3);
    client.getPermitExpirableSemaphore(name + "expirable").acquire(LONG_LEASE_MS, MILLISECONDS);
    assertEquals("semaphore", Operator.info(name + "expirable").text("kind"));
    assertEquals(1, Operator.info(name + "expirable").number("holders"));

    client.getCountDownLatch(name + "latch").trySetCount(6);
    client.getCountDownLatch(name + "latch").countDown();
    assertEquals("latch", Operator.info(name + "latch").text("kind"));
    assertEquals(5, Operator.info(name + "latch").number("count"));
  }

  @Scenario
  void aLockUnderARunawayWatchdogIsFoundAndBroken(Route route, String name) {
    // The thread ends without unlocking, and the watchdog renews for ever.
    Task.run(() -> route.briefClient().getLock(name).lock()).result();
    long token = Operator.info(name).number("token");
    Task.eventually("a renewal", () -> {
      Fields info = Operator.info(name);
      return info.number("held-ms") - info.number("renewed-ms") >= Route.SHORT_WATCHDOG_MS / 4;
    });
    // The waiter is to see a long lease, so that only a message can wake it in time.
    Task<Void> waiter = Task.run(() -> {
      route.client().getKeys().expire(name, LONG_LEASE_MS, MILLISECONDS);
      route.client().getLock(name).lock(LONG_LEASE_MS, MILLISECONDS);
    });
    Task.eventually("the waiter shows", () -> Operator.info(name).number("waiters") == 1);
    waiter.assertWaiting();

    Fields found = Operator.list(name).get(0);
    assertEquals(token, found.number("token"), "after renewal");
    assertFalse(Operator.breakLock(name, token - 1));
    assertTrue(Operator.breakLock(name, token));
    waiter.result();
    assertEquals(List.of("granted", "broken", "granted"), story(name));
    assertTrue(Operator.info(name).number("token") > token);
  }

  @Test
  void aLeaseOverrunAppearsAsExpiredWithTheNextHolder() {
    RedissonClient next = Route.FOLLOWER.client();
    RLock overrun = client.getLock(name);
    overrun.lock(1, SECONDS);
    next.getLock(name).lock();
    assertThrows(IllegalMonitorStateException.class, overrun::unlock);
    next.getLock(name).unlock();

    assertEquals(List.of("released", "granted", "expired", "granted"), story(name));
    List<Fields> events = Operator.history(name);
    assertEquals(thisThreadOf(next), events.get(1).text("holder"));
    assertEquals(thisThreadOf(client), events.get(2).text("holder"));
    assertTrue(events.get(2).number("held-ms") >= 1_000);
  }

  private static List<String> story(String name) {
    return Operator.history(name).stream().map(event -> event.text(event.text("event").equals("ended") ? "cause" : "event")).toList();
  }

  private static String thisThreadOf(RedissonClient client) {
    return client.getId() + ":" + Thread.currentThread().getId();
  }
}
