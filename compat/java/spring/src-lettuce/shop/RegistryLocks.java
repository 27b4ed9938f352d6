package shop;

import java.util.concurrent.locks.Lock;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.integration.redis.util.RedisLockRegistry;
import org.springframework.stereotype.Component;

/** Spring Integration's locks, with waiters woken by pub/sub. */
@Component
class RegistryLocks implements Locks {
  private final RedisLockRegistry registry;

  RegistryLocks(RedisConnectionFactory connections) {
    registry = new RedisLockRegistry(connections, "shop");
    registry.setRedisLockType(RedisLockRegistry.RedisLockType.PUB_SUB_LOCK);
  }

  @Override
  public Lock named(String name) {
    return registry.obtain(name);
  }
}
