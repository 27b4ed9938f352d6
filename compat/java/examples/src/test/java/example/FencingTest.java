package example;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RScript;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;

/** A holder that pauses past its lease still believes that it holds the lock. The token lets the database refuse it. */
@Timeout(120)
class FencingTest {
  @AutoClose private final LockserverCluster cluster = new LockserverCluster();
  @AutoClose private final Connection database = DriverManager.getConnection("jdbc:h2:mem:");

  FencingTest() throws Exception {}

  /** The token of this thread's hold on the lock, or null if it has none. */
  static Long token(RedissonClient redisson, RLock lock) {
    String owner = redisson.getId() + ":" + Thread.currentThread().getId();
    return redisson.getScript(StringCodec.INSTANCE).eval(RScript.Mode.READ_WRITE,
        "return redis.call('LOCK', 'TOKEN', KEYS[1], ARGV[1])", RScript.ReturnType.LONG, List.of(lock.getName()), owner);
  }

  @Test
  void aPausedHolderCannotOverwriteItsSuccessor() throws Exception {
    database.createStatement().execute("CREATE TABLE stock (id INT PRIMARY KEY, bottles INT, token BIGINT)");
    database.createStatement().execute("INSERT INTO stock VALUES (1, 100, 0)");
    RedissonClient slow = Redisson.create(cluster.redissonConfig());
    RedissonClient next = Redisson.create(cluster.redissonConfig());
    try {
      RLock slowLock = slow.getLock("stock:1");
      slowLock.lock(8, SECONDS);
      long slowToken = token(slow, slowLock);
      int seenBySlow = claim(slowToken);

      // The first holder pauses here. Its lease ends, and the next one goes in.
      RLock nextLock = next.getLock("stock:1");
      nextLock.lock();
      long nextToken = token(next, nextLock);
      assertTrue(nextToken > slowToken);
      assertTrue(write(nextToken, claim(nextToken) - 10));

      // It wakes up and carries on.
      assertFalse(write(slowToken, seenBySlow - 1));
      assertEquals(90, bottles());
      assertNull(token(slow, slowLock));
    } finally {
      slow.shutdown();
      next.shutdown();
    }
  }

  /** Stamps the row before reading it, so that no earlier holder can write between this read and this holder's write. */
  private int claim(long token) throws SQLException {
    try (PreparedStatement stamp = database.prepareStatement("UPDATE stock SET token = ?1 WHERE id = 1 AND token <= ?1")) {
      stamp.setLong(1, token);
      if (stamp.executeUpdate() == 0) {
        throw new IllegalStateException("a later holder has the row");
      }
    }
    return bottles();
  }

  private boolean write(long token, int bottles) throws SQLException {
    try (PreparedStatement update = database.prepareStatement("UPDATE stock SET bottles = ? WHERE id = 1 AND token = ?")) {
      update.setInt(1, bottles);
      update.setLong(2, token);
      return update.executeUpdate() == 1;
    }
  }

  private int bottles() throws SQLException {
    try (ResultSet row = database.createStatement().executeQuery("SELECT bottles FROM stock WHERE id = 1")) {
      row.next();
      return row.getInt(1);
    }
  }
}
