package scenarios;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.redisson.api.RAtomicLong;
import org.redisson.api.RBucket;
import org.redisson.api.RIdGenerator;
import org.redisson.api.RRateLimiter;
import org.redisson.api.RateIntervalUnit;
import org.redisson.api.RateType;
import rig.Route;
import rig.Scenario;
import rig.Task;

@SuppressWarnings("deprecation") // The calls that every release has.
class ObjectsTest {
  @Scenario
  void rateLimiterRefusesPastItsRate(Route route, String name) {
    RRateLimiter limiter = route.client().getRateLimiter(name);
    assertTrue(limiter.trySetRate(RateType.OVERALL, 5, 1, RateIntervalUnit.HOURS));
    assertEquals(5, Task.inParallel(8, limiter::tryAcquire).stream().filter(granted -> granted).count());
    assertEquals(0, limiter.availablePermits());
    assertEquals(5, limiter.getConfig().getRate());
  }

  @Scenario
  void rateLimiterRefills(Route route, String name) {
    RRateLimiter limiter = route.client().getRateLimiter(name);
    assertTrue(limiter.trySetRate(RateType.OVERALL, 3, 1, RateIntervalUnit.SECONDS));
    long startMs = System.currentTimeMillis();
    limiter.acquire(3);
    Task.run(() -> limiter.acquire(3)).result();
    assertTrue(System.currentTimeMillis() - startMs >= 1_000);
  }

  @Scenario
  void atomicLong(Route route, String name) {
    RAtomicLong counter = route.client().getAtomicLong(name);
    assertEquals(List.of(1L, 2L, 3L, 4L, 5L, 6L), Task.inParallel(6, counter::incrementAndGet).stream().sorted().toList());
    assertFalse(counter.compareAndSet(5, 0));
    assertTrue(counter.compareAndSet(6, Long.MAX_VALUE - 1));
    assertEquals(Long.MAX_VALUE, counter.addAndGet(1));
    assertEquals(Long.MAX_VALUE, counter.getAndDelete());
    assertEquals(0, counter.get());
  }

  @Scenario
  void idGeneratorsShareNoId(Route route, String name) {
    RIdGenerator here = route.client().getIdGenerator(name);
    assertTrue(here.tryInit(100, 10));
    assertEquals(100, here.nextId());
    assertEquals(110, route.briefClient().getIdGenerator(name).nextId());
  }

  @Scenario
  void bucket(Route route, String name) {
    RBucket<String> bucket = route.client().getBucket(name);
    assertTrue(bucket.trySet("first"));
    assertFalse(bucket.trySet("second"));
    assertTrue(bucket.compareAndSet("first", "第三"));
    assertEquals("第三", bucket.getAndSet("fourth"));
    assertEquals("fourth", route.briefClient().getBucket(name).get());
    bucket.set("brief", 300, MILLISECONDS);
    Task.eventually("the bucket expires", () -> bucket.get() == null);
  }

  @Scenario
  void topicDeliversEachMessageOnce(Route route, String name) {
    List<Integer> heard = new CopyOnWriteArrayList<>();
    route.briefClient().getTopic(name).addListener(Integer.class, (channel, message) -> heard.add(message));
    List<Integer> sent = IntStream.range(0, 10).boxed().toList();
    sent.forEach(message -> assertEquals(1, route.client().getTopic(name).publish(message)));
    Task.eventually("all are heard", () -> heard.size() >= sent.size());
    assertEquals(sent, heard.stream().sorted().toList());
    route.briefClient().getTopic(name).removeAllListeners();
    Task.eventually("nobody listens", () -> route.client().getTopic(name).countSubscribers() == 0);
  }
}
