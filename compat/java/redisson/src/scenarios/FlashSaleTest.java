package scenarios;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.redisson.api.RLock;
import rig.Fleet;
import rig.Peer;
import rig.Route;
import rig.Scenario;
import rig.Stock;
import rig.Task;

class FlashSaleTest {
  private static final int THREADS = 10;
  /** One JVM wants 80 bottles, so selling 100 takes both. */
  private static final int TRIES_A_THREAD = 8;
  private static final long THINK_MS = 2;

  @Scenario
  void twoJvmsSellExactlyTheStock(Route route, String name, @TempDir Path dir) throws Exception {
    Stock stock = Stock.full(dir.resolve("stock"));
    assertEquals(Stock.BOTTLES, ordersOfTwoJvms(() -> orders(() -> buyUnder(route.client().getLock(name), stock))));
  }

  @Test
  void withoutTheLockTheyOversell(@TempDir Path dir) throws Exception {
    Stock stock = Stock.full(dir.resolve("stock"));
    int orders = ordersOfTwoJvms(() -> orders(() -> stock.sellOne(THINK_MS)));
    assertTrue(orders > Stock.BOTTLES, orders + " orders");
  }

  private static int ordersOfTwoJvms(Peer.Job<Integer> shop) throws Exception {
    Task<Integer> there = Fleet.ready().start(shop);
    return shop.call() + there.result();
  }

  private static int orders(Callable<Boolean> buy) {
    return Task.inParallel(THREADS, () -> {
      int orders = 0;
      for (int i = 0; i < TRIES_A_THREAD; i++) {
        orders += buy.call() ? 1 : 0;
      }
      return orders;
    }).stream().mapToInt(Integer::intValue).sum();
  }

  private static boolean buyUnder(RLock lock, Stock stock) throws Exception {
    while (!lock.tryLock(5, SECONDS)) {
      // A buyer who was turned away tries again.
    }
    try {
      return stock.sellOne(THINK_MS);
    } finally {
      lock.unlock();
    }
  }
}
