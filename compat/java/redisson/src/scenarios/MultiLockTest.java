package scenarios;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rig.Task.LONG_LEASE_MS;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.RedissonMultiLock;
import org.redisson.RedissonRedLock;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import rig.Fleet;
import rig.Route;
import rig.Scenario;
import rig.Task;

@SuppressWarnings("deprecation") // RedLock is deprecated, and still in use.
class MultiLockTest {
  /** RedLock gives each member a third of this to answer. */
  private static final long WAIT_MS = 12_000;

  private final List<RedissonClient> clients = new ArrayList<>();

  @AfterEach
  void disconnect() {
    clients.forEach(RedissonClient::shutdown);
  }

  @Scenario
  void membersOnOneCluster(Route route, String name) throws Exception {
    assertMultiLockNeedsAllAndRedLockAMajority(Stream.of("a", "b", "c").map(member -> route.client().getLock(name + member)).toArray(RLock[]::new));
  }

  @Test
  void membersOnThreeSeparateServers() throws Exception {
    assertMultiLockNeedsAllAndRedLockAMajority(oneNameOn(Route.addresses("servers"), 0, 0, 0));
  }

  @Test
  void oneNameOnOneClusterWithADatabaseForEachMember() throws Exception {
    assertMultiLockNeedsAllAndRedLockAMajority(oneNameOn(Route.nodes(), 1, 2, 3));
  }

  @Test
  void oneNameOnOneClusterNeverReachesAMajorityButAPlainLockWorks() throws Exception {
    RLock[] members = oneNameOn(Route.nodes(), 0, 0, 0);
    assertFalse(new RedissonRedLock(members).tryLock(WAIT_MS, LONG_LEASE_MS, MILLISECONDS));

    assertTrue(members[0].tryLock(0, LONG_LEASE_MS, MILLISECONDS));
    assertFalse(members[1].tryLock());
    assertFalse(members[2].tryLock());
  }

  private static void assertMultiLockNeedsAllAndRedLockAMajority(RLock[] members) throws Exception {
    RLock multi = new RedissonMultiLock(members);
    RLock red = new RedissonRedLock(members);
    for (RLock lock : List.of(multi, red)) {
      assertTrue(lock.tryLock(WAIT_MS, LONG_LEASE_MS, MILLISECONDS));
      assertEquals(List.of(true, true, true), heldHere(members));
      assertFalse(Task.call(lock::tryLock).result());
      lock.unlock();
    }

    Task.run(() -> members[2].lock(LONG_LEASE_MS, MILLISECONDS)).result();
    assertFalse(multi.tryLock());
    assertEquals(List.of(false, false, false), heldHere(members));
    assertTrue(red.tryLock());
    assertEquals(List.of(true, true, false), heldHere(members));
    members[0].unlock();
    members[1].unlock();

    Task.run(() -> members[1].lock(LONG_LEASE_MS, MILLISECONDS)).result();
    assertFalse(red.tryLock());
  }

  private static List<Boolean> heldHere(RLock[] members) {
    return Arrays.stream(members).map(RLock::isHeldByCurrentThread).toList();
  }

  private RLock[] oneNameOn(String[] addresses, int... databases) {
    Fleet.ready();
    String name = Route.freshName();
    return IntStream.range(0, addresses.length).mapToObj(i -> {
      Config config = new Config();
      config.useSingleServer().setAddress(addresses[i]).setDatabase(databases[i]);
      RedissonClient client = Redisson.create(config);
      clients.add(client);
      return client.getLock(name);
    }).toArray(RLock[]::new);
  }
}
