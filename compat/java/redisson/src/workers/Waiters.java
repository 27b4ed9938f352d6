package workers;

import static java.util.Collections.frequency;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import org.redisson.api.RedissonClient;
import rig.Route;
import rig.Task;

/** Rounds in which one client waits, with no timeout, on a semaphore and a latch that another soon frees. */
record Waiters(RedissonClient waiting, RedissonClient freeing, Errors errors) {
  /** A waiter that never goes on is stuck if its client is subscribed, and otherwise unsubscribed. */
  enum Fate { WOKEN, STUCK, UNSUBSCRIBED }

  record Report(int woken, int stuck, int unsubscribed) {}

  private static final long WAIT_MS = 250;
  private static final long STUCK_AFTER_SECONDS = 45;

  Report runWhile(BooleanSupplier running) throws Exception {
    List<Fate> fates = new ArrayList<>();
    while (running.getAsBoolean()) {
      Task<Fate> semaphore = Task.call(() -> semaphoreRound(Route.freshName()));
      Task<Fate> latch = Task.call(() -> latchRound(Route.freshName()));
      fates.addAll(List.of(semaphore.future().get(), latch.future().get()));
    }
    return new Report(frequency(fates, Fate.WOKEN), frequency(fates, Fate.STUCK), frequency(fates, Fate.UNSUBSCRIBED));
  }

  /** Several permits, because an acquire whose reply is lost takes one with it. */
  private Fate semaphoreRound(String name) throws Exception {
    return fateOn("redisson_sc:{" + name + "}",
        () -> waiting.getSemaphore(name).acquire(), () -> freeing.getSemaphore(name).release(10));
  }

  private Fate latchRound(String name) throws Exception {
    errors.retry(() -> freeing.getCountDownLatch(name).trySetCount(1));
    return fateOn("redisson_countdownlatch__channel__{" + name + "}",
        () -> waiting.getCountDownLatch(name).await(), () -> freeing.getCountDownLatch(name).countDown());
  }

  private Fate fateOn(String channel, Task.Action await, Task.Action free) throws Exception {
    Task<Void> waiter = Task.call(retried(await));
    Thread.sleep(WAIT_MS);
    retried(free).call();
    try {
      waiter.future().get(STUCK_AFTER_SECONDS, SECONDS);
      return Fate.WOKEN;
    } catch (TimeoutException e) {
      e.printStackTrace();
      return errors.retry(freeing.getTopic(channel)::countSubscribers) > 0 ? Fate.STUCK : Fate.UNSUBSCRIBED;
    }
  }

  private Callable<Void> retried(Task.Action action) {
    return () -> errors.retry(() -> {
      action.run();
      return null;
    });
  }
}
