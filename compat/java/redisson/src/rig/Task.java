package rig;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.awaitility.Awaitility;

/** Work on a thread of its own, and so, to Redisson, by a holder of its own. */
public record Task<T>(Future<T> future) {
  /** How long anything may take on a starved machine. */
  public static final Duration PATIENCE = Duration.ofSeconds(90);

  /** Far past {@link #PATIENCE}: a waiter on such a lease goes on only if it is woken. */
  public static final long LONG_LEASE_MS = 600_000;

  private static final long STILL_WAITING_MS = 700;

  /** Work with no result. */
  public interface Action {
    void run() throws Exception;
  }

  public static <T> Task<T> call(Callable<T> work) {
    FutureTask<T> future = new FutureTask<>(work);
    Thread thread = new Thread(future);
    thread.setDaemon(true);
    thread.start();
    return new Task<>(future);
  }

  public static Task<Void> run(Action work) {
    return call(() -> {
      work.run();
      return null;
    });
  }

  /** Runs the same work on several threads at once and gathers the results. */
  public static <T> List<T> inParallel(int threads, Callable<T> work) {
    return Stream.generate(() -> call(work)).limit(threads).toList().stream().map(Task::result).toList();
  }

  public static void eventually(String what, Callable<Boolean> condition) {
    Awaitility.await(what).atMost(PATIENCE).dontCatchUncaughtExceptions().pollInSameThread().until(condition);
  }

  public static long millisSince(long nanoTime) {
    return Duration.ofNanos(System.nanoTime() - nanoTime).toMillis();
  }

  public T result() {
    try {
      return future.get(PATIENCE.toMillis(), MILLISECONDS);
    } catch (ExecutionException e) {
      throw new AssertionError("the task failed: " + e.getCause(), e.getCause());
    } catch (InterruptedException | TimeoutException e) {
      throw new AssertionError("the task did not end within " + PATIENCE, e);
    }
  }

  public Task<T> assertWaiting() {
    assertThrows(TimeoutException.class, () -> future.get(STILL_WAITING_MS, MILLISECONDS), "it should be waiting");
    return this;
  }
}
