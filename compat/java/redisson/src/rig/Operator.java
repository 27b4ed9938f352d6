package rig;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import redis.clients.jedis.Jedis;

/** Sends LOCK commands through a follower, as a person with redis-cli would. */
public final class Operator {
  /** A reply of field and value pairs. */
  public record Fields(Map<String, Object> values) {
    static Fields of(Object reply) {
      List<?> pairs = (List<?>) reply;
      Map<String, Object> values = new HashMap<>();
      for (int i = 0; i < pairs.size(); i += 2) {
        values.put(decode(pairs.get(i)), pairs.get(i + 1));
      }
      return new Fields(values);
    }

    public String text(String field) {
      return decode(values.get(field));
    }

    public long number(String field) {
      return (Long) values.get(field);
    }

    public List<Fields> rows(String field) {
      return rowsOf(values.get(field));
    }
  }

  private Operator() {}

  /** Null when nothing is held. */
  public static Fields info(String name) {
    Object reply = lock("INFO", name);
    return reply == null ? null : Fields.of(reply);
  }

  public static List<Fields> list(String pattern) {
    List<Fields> locks = new ArrayList<>();
    String cursor = "0";
    do {
      List<?> page = (List<?>) lock("LIST", "MATCH", pattern, "CURSOR", cursor);
      cursor = decode(page.get(0));
      locks.addAll(rowsOf(page.get(1)));
    } while (!cursor.equals("0"));
    return locks;
  }

  /** Newest first. */
  public static List<Fields> history(String name) {
    return rowsOf(lock("HISTORY", name));
  }

  public static boolean breakLock(String name, long token) {
    return lock("BREAK", name, Long.toString(token)).equals(1L);
  }

  private static Object lock(String... args) {
    try (Jedis jedis = new Jedis(URI.create(Route.nodes()[1]), (int) Task.PATIENCE.toMillis())) {
      return jedis.sendCommand(() -> "LOCK".getBytes(UTF_8), args);
    }
  }

  private static List<Fields> rowsOf(Object reply) {
    return ((List<?>) reply).stream().map(Fields::of).toList();
  }

  private static String decode(Object bulk) {
    return bulk == null ? null : new String((byte[]) bulk, UTF_8);
  }
}
