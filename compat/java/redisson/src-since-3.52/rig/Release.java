package rig;

import org.redisson.api.RLock;
import org.redisson.config.Config;
import org.redisson.config.Protocol;

/** What Redisson 3.52 and later do in their own way. */
public final class Release {
  public static final boolean PROBES_FOR_WAIT = true;

  private static final long FAIR_WAIT_MS = 6_000;

  private Release() {}

  static boolean has(Route route) {
    return true;
  }

  static Config useResp3(Config config) {
    return config.setProtocol(Protocol.RESP3);
  }

  static void shortenFairWait(Config config) {
    config.setFairLockWaitTimeout(FAIR_WAIT_MS);
  }

  public static RLock briefFairLock(Route route, String name) {
    return route.briefClient().getFairLock(name);
  }
}
