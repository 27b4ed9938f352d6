package scenarios;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rig.Task.LONG_LEASE_MS;

import java.util.List;
import java.util.Map;
import org.redisson.api.BatchOptions;
import org.redisson.api.BatchOptions.ExecutionMode;
import org.redisson.api.BatchResult;
import org.redisson.api.RBatch;
import org.redisson.api.RTransaction;
import org.redisson.api.RedissonClient;
import org.redisson.api.TransactionOptions;
import rig.Route;
import rig.Scenario;
import rig.Task;

class BatchTest {
  @Scenario
  void batchInEachExecutionMode(Route route, String name) {
    for (ExecutionMode mode : List.of(ExecutionMode.IN_MEMORY, ExecutionMode.IN_MEMORY_ATOMIC, ExecutionMode.REDIS_WRITE_ATOMIC)) {
      String prefix = "{" + name + "}" + mode;
      RBatch batch = route.client().createBatch(BatchOptions.defaults().executionMode(mode));
      batch.getAtomicLong(prefix + ":count").addAndGetAsync(5);
      batch.getMap(prefix + ":map").fastPutAsync("key", "value");
      batch.getMap(prefix + ":map").putAsync("key", "other"); // a script
      batch.getAtomicLong(prefix + ":count").incrementAndGetAsync();
      assertEquals(List.of(5L, true, "value", 6L), batch.execute().getResponses(), mode.name());
    }
  }

  @Scenario
  void batchThatSkipsItsReplies(Route route, String name) {
    RBatch batch = route.client().createBatch(BatchOptions.defaults().skipResult());
    for (int i = 0; i < 50; i++) {
      batch.getAtomicLong(name).incrementAndGetAsync();
    }
    batch.execute();
    assertEquals(50, route.client().getAtomicLong(name).get());
  }

  @Scenario
  @SuppressWarnings("deprecation") // The call that every release has.
  void batchThatWaitsForAReplica(Route route, String name) {
    RBatch batch = route.client().createBatch(BatchOptions.defaults().syncSlaves(1, 1, SECONDS));
    batch.getAtomicLong(name).incrementAndGetAsync();
    BatchResult<?> result = batch.execute();
    assertEquals(1, result.getSyncedSlaves());
    assertEquals(1L, result.getResponses().get(0));
  }

  @Scenario
  void transactionShowsNothingUntilItCommits(Route route, String name) {
    RedissonClient client = route.client();
    RTransaction transaction = begin(client);
    transaction.getMap(name + ":map").put("key", "value");
    transaction.getSet(name + ":set").add("member");
    transaction.getBucket(name).set("value");
    assertEquals(0, client.getKeys().countExists(name, name + ":map", name + ":set"));
    transaction.commit();
    assertEquals(Map.of("key", "value"), client.getMap(name + ":map").readAllMap());
    assertTrue(client.getSet(name + ":set").contains("member"));
    assertEquals("value", client.getBucket(name).get());
  }

  @Scenario
  void rollbackFreesTheNextTransaction(Route route, String name) {
    RTransaction first = begin(route.client());
    first.getMap(name).put("key", "first");
    Task<Object> second = Task.call(() -> {
      RTransaction transaction = begin(route.briefClient());
      Object previous = transaction.getMap(name).put("key", "second");
      transaction.commit();
      return previous;
    }).assertWaiting();
    first.rollback();
    assertNull(second.result());
    assertEquals("second", route.client().getMap(name).get("key"));
  }

  private static RTransaction begin(RedissonClient client) {
    return client.createTransaction(TransactionOptions.defaults().timeout(LONG_LEASE_MS, MILLISECONDS));
  }
}
