package workers;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import rig.Route;
import rig.Stock;
import rig.Task;

/** Flash sales, one after another, under one lock. */
final class Sales {
  record Report(List<Integer> orders, int overlaps, int orphans, long longestGapMs) {}

  private enum Purchase { SOLD, SOLD_OUT, TURNED_AWAY }

  private static final int BUYERS_A_CLIENT = 2;
  private static final long THINK_MS = 40;

  private final String name = Route.freshName();
  private final List<RedissonClient> clients;
  private final Errors errors;
  private final AtomicInteger inside = new AtomicInteger();
  private final AtomicInteger overlaps = new AtomicInteger();
  private final AtomicInteger orphans = new AtomicInteger();
  private long lastGrant = System.nanoTime();
  private long longestGapMs;

  Sales(List<RedissonClient> clients, Errors errors) {
    this.clients = clients;
    this.errors = errors;
  }

  Report runWhile(BooleanSupplier running) throws Exception {
    List<Integer> orders = new ArrayList<>();
    do {
      Stock stock = Stock.full(Files.createTempFile("stock", null));
      List<Task<Integer>> buyers = new ArrayList<>();
      for (int i = 0; i < BUYERS_A_CLIENT; i++) {
        clients.forEach(client -> buyers.add(Task.call(() -> buyOut(client.getLock(name), stock))));
      }
      int sold = 0;
      for (Task<Integer> buyer : buyers) {
        sold += buyer.future().get();
      }
      orders.add(sold);
    } while (running.getAsBoolean());
    return new Report(orders, overlaps.get(), orphans.get(), longestGapMs);
  }

  /** Each purchase has a new thread, so that nobody re-enters an orphaned lock and hides the wait for it. */
  private int buyOut(RLock lock, Stock stock) {
    int orders = 0;
    Purchase purchase;
    do {
      purchase = Task.call(() -> buy(lock, stock)).result();
      orders += purchase == Purchase.SOLD ? 1 : 0;
    } while (purchase != Purchase.SOLD_OUT);
    return orders;
  }

  private Purchase buy(RLock lock, Stock stock) throws Exception {
    Purchase purchase = Purchase.TURNED_AWAY;
    try {
      if (lock.tryLock(5, SECONDS)) {
        noteGrant();
        overlaps.addAndGet(inside.getAndIncrement());
        purchase = stock.sellOne(THINK_MS) ? Purchase.SOLD : Purchase.SOLD_OUT;
        inside.decrementAndGet();
        lock.unlock();
      }
    } catch (RuntimeException e) {
      errors.count(e);
    }
    if (new Errors().retry(lock::isHeldByCurrentThread)) {
      orphans.incrementAndGet();
    }
    return purchase;
  }

  private synchronized void noteGrant() {
    longestGapMs = Math.max(longestGapMs, Task.millisSince(lastGrant));
    lastGrant = System.nanoTime();
  }
}
