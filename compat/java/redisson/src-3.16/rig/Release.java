package rig;

import org.redisson.Redisson;
import org.redisson.RedissonFairLock;
import org.redisson.api.RLock;
import org.redisson.config.Config;

/** What Redisson 3.16 does in its own way. */
public final class Release {
  public static final boolean PROBES_FOR_WAIT = false;

  private static final long FAIR_WAIT_MS = 6_000;

  private Release() {}

  static boolean has(Route route) {
    return route != Route.RESP3;
  }

  static Config useResp3(Config config) {
    throw new UnsupportedOperationException("Redisson 3.16 has no RESP3");
  }

  /** The wait is an argument of each lock here: see {@link #briefFairLock}. */
  static void shortenFairWait(Config config) {}

  public static RLock briefFairLock(Route route, String name) {
    return new RedissonFairLock(((Redisson) route.briefClient()).getCommandExecutor(), name, FAIR_WAIT_MS);
  }
}
