package workers;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.concurrent.Callable;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import org.redisson.api.RedissonClient;
import rig.Route;
import rig.Task;

/** Rounds in which one client waits, with no timeout, on a semaphore and a latch that another soon frees. */
record Waiters(RedissonClient waiting, RedissonClient freeing, Errors errors) {
  record Report(int woken, int stuck) {}

  private static final long WAIT_MS = 250;
  private static final long STUCK_AFTER_SECONDS = 45;

  Report runWhile(BooleanSupplier running) throws Exception {
    int woken = 0;
    int stuck = 0;
    while (running.getAsBoolean()) {
      Task<Boolean> semaphore = Task.call(() -> semaphoreRound(Route.freshName()));
      Task<Boolean> latch = Task.call(() -> latchRound(Route.freshName()));
      for (boolean wasWoken : new boolean[] {semaphore.future().get(), latch.future().get()}) {
        woken += wasWoken ? 1 : 0;
        stuck += wasWoken ? 0 : 1;
      }
    }
    return new Report(woken, stuck);
  }

  /** Several permits, because an acquire whose reply is lost takes one with it. */
  private boolean semaphoreRound(String name) throws Exception {
    return isWoken(() -> waiting.getSemaphore(name).acquire(), () -> freeing.getSemaphore(name).release(10));
  }

  private boolean latchRound(String name) throws Exception {
    errors.retry(() -> freeing.getCountDownLatch(name).trySetCount(1));
    return isWoken(() -> waiting.getCountDownLatch(name).await(), () -> freeing.getCountDownLatch(name).countDown());
  }

  private boolean isWoken(Task.Action await, Task.Action free) throws Exception {
    Task<Void> waiter = Task.call(retried(await));
    Thread.sleep(WAIT_MS);
    retried(free).call();
    try {
      waiter.future().get(STUCK_AFTER_SECONDS, SECONDS);
      return true;
    } catch (TimeoutException e) {
      e.printStackTrace();
      return false;
    }
  }

  private Callable<Void> retried(Task.Action action) {
    return () -> errors.retry(() -> {
      action.run();
      return null;
    });
  }
}
