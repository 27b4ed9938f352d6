package scenarios;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rig.Task.LONG_LEASE_MS;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.redisson.api.RBlockingQueue;
import org.redisson.api.RDelayedQueue;
import org.redisson.api.RMap;
import org.redisson.api.RMapCache;
import org.redisson.api.RScoredSortedSet;
import org.redisson.api.RSet;
import org.redisson.api.map.event.EntryCreatedListener;
import org.redisson.api.map.event.EntryExpiredListener;
import org.redisson.client.codec.StringCodec;
import rig.Route;
import rig.Scenario;
import rig.Task;

class CollectionsTest {
  @Scenario
  void map(Route route, String name) {
    RMap<String, Integer> map = route.client().getMap(name);
    Map<String, Integer> entries = IntStream.range(0, 150).boxed().collect(Collectors.toMap(i -> "key" + i, i -> i));
    map.putAll(entries);
    assertEquals(entries, new HashMap<>(map), "by iteration");
    assertEquals(entries, map.readAllMap());
    assertEquals(Map.of("key1", 1), map.getAll(Set.of("key1", "absent")));
    assertEquals(1, map.putIfAbsent("key1", 9));
    assertTrue(map.replace("key2", 2, 20));
    assertEquals(21, map.merge("key2", 1, Integer::sum));
    assertEquals(2, map.fastRemove("key3", "key4", "absent"));
    assertEquals(148, map.size());
    assertEquals(2.5, route.client().<String, Double>getMap(name + ":sums", StringCodec.INSTANCE).addAndGet("sum", 2.5));
  }

  @Scenario
  void mapCacheExpiresEntriesAndTellsItsListeners(Route route, String name) {
    RMapCache<String, String> cache = route.client().getMapCache(name);
    CompletableFuture<String> created = new CompletableFuture<>();
    CompletableFuture<String> expired = new CompletableFuture<>();
    cache.addListener((EntryCreatedListener<String, String>) event -> created.complete(event.getValue()));
    cache.addListener((EntryExpiredListener<String, String>) event -> expired.complete(event.getKey() + "=" + event.getValue()));
    cache.put("kept", "long", LONG_LEASE_MS, MILLISECONDS);
    assertEquals("long", new Task<>(created).result());
    cache.put("gone", "short", 300, MILLISECONDS);
    assertEquals("gone=short", new Task<>(expired).result());
    assertEquals(Map.of("kept", "long"), cache.readAllMap());
    assertTrue(cache.remainTimeToLive("kept") > LONG_LEASE_MS / 2);
    cache.destroy();
  }

  @Scenario
  void set(Route route, String name) {
    RSet<String> set = route.client().getSet("{" + name + "}:a");
    RSet<String> other = route.client().getSet("{" + name + "}:b");
    assertTrue(set.addAll(List.of("a", "b", "c")));
    assertFalse(set.add("a"));
    other.addAll(List.of("c", "d"));
    assertEquals(Set.of("a", "b", "c"), Set.copyOf(set), "by iteration");
    assertEquals(Set.of("c"), set.readIntersection(other.getName()));
    assertEquals(Set.of("a", "b", "c", "d"), set.readUnion(other.getName()));
    assertTrue(set.move(other.getName(), "a"));
    assertTrue(other.containsAll(List.of("a", "d")));
    assertTrue(set.retainAll(List.of("b")));
    assertEquals("b", set.removeRandom());
    assertFalse(set.isExists());
  }

  @Scenario
  void scoredSortedSet(Route route, String name) {
    RScoredSortedSet<String> scores = route.client().getScoredSortedSet(name);
    assertEquals(3, scores.addAll(Map.of("low", 0.1, "middle", 2.0, "high", 1e15)));
    assertEquals(0.1 + 0.2, scores.addScore("low", 0.2));
    assertEquals(1, scores.rank("middle"));
    assertNull(scores.getScore("absent"));
    assertEquals(List.of("middle", "high"), List.copyOf(scores.valueRange(1, true, Double.POSITIVE_INFINITY, true)));
    assertEquals(List.of("high=1.0E15", "middle=2.0"),
        scores.entryRangeReversed(0, 1).stream().map(entry -> entry.getValue() + "=" + entry.getScore()).toList());
    assertEquals("low", scores.pollFirst());
    assertEquals(2, scores.removeRangeByRank(0, -1));
    Task<String> taker = Task.call(scores::takeFirst).assertWaiting();
    scores.add(7, "late");
    assertEquals("late", taker.result());
  }

  @Scenario
  void blockingQueueHandsEachItemToOneTaker(Route route, String name) throws Exception {
    RBlockingQueue<Integer> queue = route.client().getBlockingQueue(name);
    assertNull(queue.poll(1, SECONDS));
    Task<List<Integer>> takers = Task.call(() -> Task.inParallel(3, queue::take)).assertWaiting();
    route.briefClient().getBlockingQueue(name).addAll(List.of(1, 2, 3, 4));
    assertEquals(List.of(1, 2, 3), takers.result().stream().sorted().toList());
    assertEquals(List.of(4), queue.readAll());
  }

  @Scenario
  @SuppressWarnings("deprecation") // Deprecated, and still in use.
  void delayedQueueDeliversWhenDue(Route route, String name) {
    RBlockingQueue<String> due = route.client().getBlockingQueue(name);
    RDelayedQueue<String> delayed = route.client().getDelayedQueue(due);
    long startMs = System.currentTimeMillis();
    // Earliest first: Redisson keeps one timer, for whichever head of the queue it handles last, even an old one.
    delayed.offer("soon", 1_500, MILLISECONDS);
    delayed.offer("much later", LONG_LEASE_MS, MILLISECONDS);
    assertEquals("soon", Task.call(due::take).result());
    assertTrue(System.currentTimeMillis() - startMs >= 1_500);
    assertEquals(List.of("much later"), delayed.readAll());
    delayed.destroy();
  }
}
