package shop;

import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.core.SimpleLock;
import net.javacrumbs.shedlock.provider.redis.spring.RedisLockProvider;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** A job that ShedLock lets one instance run at a time. */
@RestController
class Stocktaking {
  private final LockProvider provider;
  private volatile SimpleLock held;

  Stocktaking(RedisConnectionFactory connections) {
    provider = new RedisLockProvider(connections);
  }

  @PostMapping("/stocktaking")
  String begin() {
    Optional<SimpleLock> lock = provider.lock(new LockConfiguration(Instant.now(), "stocktaking", Duration.ofMinutes(10), Duration.ZERO));
    lock.ifPresent(granted -> held = granted);
    return lock.isPresent() ? "running" : "skipped";
  }

  @DeleteMapping("/stocktaking")
  void end() {
    held.unlock();
  }
}
