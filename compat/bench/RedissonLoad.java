import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import org.redisson.Redisson;
import org.redisson.RedissonRedLock;
import org.redisson.api.*;
import org.redisson.config.Config;

/**
 * Runs rounds of load with real Redisson for the benchmark, which connects to the port in args[0].
 *
 * <p>A request is a line: object, threads, warm-up and round in milliseconds, server addresses. The
 * answer is a line: the number of steps, then each counted step's latency in nanoseconds. A failed
 * step ends the process.
 */
public class RedissonLoad {
  interface Step {
    void run() throws Exception;
  }

  record Sample(long steps, List<Long> latencies) {}

  public static void main(String[] args) {
    Map<String, RedissonClient> clients = new HashMap<>();
    ExecutorService pool = Executors.newCachedThreadPool();
    try (var listener = new ServerSocket(Integer.parseInt(args[0]), 1, InetAddress.getByName("127.0.0.1"));
        var socket = listener.accept()) {
      var requests = new BufferedReader(new InputStreamReader(socket.getInputStream()));
      var answers = new PrintWriter(socket.getOutputStream(), true);
      for (String line; (line = requests.readLine()) != null; ) {
        String[] words = line.split(" ");
        var servers = Arrays.stream(words).skip(4).map(a -> clients.computeIfAbsent(a, RedissonLoad::connect)).toList();
        List<Step> steps = new ArrayList<>();
        for (int i = 0; i < Integer.parseInt(words[1]); i++) {
          steps.add(open(words[0], servers, "order:" + UUID.randomUUID().toString().substring(24)));
        }
        answers.println(round(pool, steps, Long.parseLong(words[2]), Long.parseLong(words[3])));
      }
    } catch (Exception e) {
      e.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }

  static RedissonClient connect(String address) {
    Config config = new Config();
    config.useSingleServer().setAddress("redis://" + address);
    return Redisson.create(config);
  }

  static String round(ExecutorService pool, List<Step> steps, long warmUpMs, long roundMs) throws Exception {
    long from = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(warmUpMs);
    long until = from + TimeUnit.MILLISECONDS.toNanos(roundMs);
    List<Future<Sample>> threads = steps.stream().map(step -> pool.submit(() -> repeat(step, from, until))).toList();
    long total = 0;
    var latencies = new StringBuilder();
    for (Future<Sample> thread : threads) {
      total += thread.get().steps();
      thread.get().latencies().forEach(nanos -> latencies.append(' ').append(nanos));
    }
    return total + latencies.toString();
  }

  static Sample repeat(Step step, long from, long until) throws Exception {
    List<Long> latencies = new ArrayList<>();
    long steps = 0;
    for (long start = System.nanoTime(); start < until; steps++) {
      step.run();
      long end = System.nanoTime();
      if (end > from && end < until) {
        latencies.add(end - start);
      }
      start = end;
    }
    return new Sample(steps, latencies);
  }

  @SuppressWarnings("deprecation") // RedissonRedLock is what is being compared with
  static Step open(String object, List<RedissonClient> servers, String name) {
    RedissonClient redisson = servers.get(0);
    return switch (object) {
      case "RLock" -> cycle(redisson.getLock(name));
      case "RedissonRedLock" -> cycle(new RedissonRedLock(servers.stream().map(s -> s.getLock(name)).toArray(RLock[]::new)));
      case "FairLock" -> cycle(redisson.getFairLock(name));
      case "ReadLock" -> cycle(redisson.getReadWriteLock(name).readLock());
      case "WriteLock" -> cycle(redisson.getReadWriteLock(name).writeLock());
      case "SpinLock" -> cycle(redisson.getSpinLock(name));
      case "RFencedLock" -> cycle(redisson.getFencedLock(name));
      case "MultiLock" -> cycle(redisson.getMultiLock(redisson.getLock(name + "a"), redisson.getLock(name + "b")));
      case "RSemaphore" -> {
        RSemaphore semaphore = redisson.getSemaphore(name);
        semaphore.trySetPermits(1);
        yield () -> {
          check(semaphore.tryAcquire());
          semaphore.release();
        };
      }
      case "RPermitExpirableSemaphore" -> {
        RPermitExpirableSemaphore semaphore = redisson.getPermitExpirableSemaphore(name);
        semaphore.trySetPermits(1);
        yield () -> semaphore.release(semaphore.acquire(30, TimeUnit.SECONDS));
      }
      case "RCountDownLatch" -> {
        RCountDownLatch latch = redisson.getCountDownLatch(name);
        yield () -> {
          check(latch.trySetCount(1));
          latch.countDown();
        };
      }
      case "RRateLimiter" -> {
        RRateLimiter limiter = redisson.getRateLimiter(name);
        limiter.trySetRate(RateType.OVERALL, 1_000_000, Duration.ofSeconds(1));
        yield () -> check(limiter.tryAcquire());
      }
      case "RAtomicLong" -> {
        RAtomicLong counter = redisson.getAtomicLong(name);
        long[] expected = {0};
        yield () -> check(counter.incrementAndGet() == ++expected[0]);
      }
      case "RBucket" -> {
        RBucket<String> bucket = redisson.getBucket(name);
        yield () -> {
          bucket.set(name);
          check(name.equals(bucket.get()));
        };
      }
      case "RMapCache" -> {
        RMapCache<String, String> cache = redisson.getMapCache(name);
        yield () -> {
          cache.fastPut("key", name, 1, TimeUnit.MINUTES);
          check(name.equals(cache.get("key")));
        };
      }
      case "RBlockingQueue" -> {
        RBlockingQueue<String> queue = redisson.getBlockingQueue(name);
        yield () -> {
          queue.put(name);
          check(name.equals(queue.take()));
        };
      }
      default -> throw new IllegalArgumentException("no object " + object);
    };
  }

  static Step cycle(Lock lock) {
    return () -> {
      lock.lock();
      lock.unlock();
    };
  }

  static void check(boolean right) {
    if (!right) {
      throw new IllegalStateException("a wrong answer");
    }
  }
}
