package example;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;

@Timeout(120)
class LeaderKillTest {
  @AutoClose private final LockserverCluster cluster = new LockserverCluster();

  LeaderKillTest() throws Exception {}

  @Test
  void aLockOutlivesTheLeaderThatGrantedIt() throws Exception {
    RedissonClient holder = Redisson.create(cluster.redissonConfig());
    RedissonClient rival = Redisson.create(cluster.redissonConfig());
    try {
      RLock lock = holder.getLock("stock");
      lock.lock();

      LockserverCluster.Node leader = cluster.leader();
      leader.kill();
      assertNotEquals(leader, cluster.leader());

      assertTrue(lock.isHeldByCurrentThread());
      assertFalse(rival.getLock("stock").isHeldByCurrentThread());
      assertFalse(rival.getLock("stock").tryLock());
      lock.unlock();
      assertTrue(rival.getLock("stock").tryLock());
    } finally {
      holder.shutdown();
      rival.shutdown();
    }
  }
}
