package workers;

import java.time.LocalTime;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;

/** Counts, by class, the exceptions that reach an app. Not all are RedisExceptions: 3.16 lets its own faults out too. */
final class Errors {
  private static final long RETRY_MS = 100;

  private final Map<String, Integer> counts = new ConcurrentHashMap<>();

  void count(RuntimeException e) throws InterruptedException {
    System.err.println(LocalTime.now() + " the app saw " + e + (e.getCause() == null ? "" : ", caused by " + e.getCause()));
    counts.merge(e.getClass().getSimpleName(), 1, Integer::sum);
    Thread.sleep(RETRY_MS);
  }

  /** Repeats a call that is safe to repeat until it has an answer. */
  <T> T retry(Callable<T> call) throws Exception {
    while (true) {
      try {
        return call.call();
      } catch (RuntimeException e) {
        count(e);
      }
    }
  }

  Map<String, Integer> counts() {
    return Map.copyOf(counts);
  }
}
