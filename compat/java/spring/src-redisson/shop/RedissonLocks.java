package shop;

import java.util.concurrent.locks.Lock;
import org.redisson.api.RedissonClient;
import org.springframework.stereotype.Component;

@Component
record RedissonLocks(RedissonClient redisson) implements Locks {
  @Override
  public Lock named(String name) {
    return redisson.getLock(name);
  }
}
