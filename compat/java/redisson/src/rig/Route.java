package rig;

import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** A way for Redisson to reach the cluster. Addresses come from system properties. */
public enum Route {
  LEADER, FOLLOWER, REPLICATED, MASTER_SLAVE, SENTINEL, CLUSTER, CLUSTER_SCAN_1S, RESP3, PROXY;

  /** Renewed every third of this, so a scenario survives a stall of six seconds. */
  public static final long SHORT_WATCHDOG_MS = 9_000;

  private static final ConcurrentMap<Route, RedissonClient> CLIENTS = new ConcurrentHashMap<>();
  private static final ConcurrentMap<Route, RedissonClient> BRIEF_CLIENTS = new ConcurrentHashMap<>();

  /** The routes that this run covers. */
  public static List<Route> selected() {
    return Arrays.stream(property("routes")).map(Route::valueOf).filter(Release::has).toList();
  }

  /** The cluster's addresses, the leader's first. */
  public static String[] nodes() {
    return addresses("nodes");
  }

  public static String[] addresses(String property) {
    return Arrays.stream(property(property)).map(address -> "redis://" + address).toArray(String[]::new);
  }

  public static String[] property(String name) {
    String value = System.getProperty(name);
    if (value == null) {
      throw new IllegalStateException("-D" + name + " is not set: run the scenarios with `go test` in compat/java");
    }
    return value.split(",");
  }

  /** A name that no other scenario, in any JVM, uses. */
  public static String freshName() {
    return UUID.randomUUID().toString();
  }

  /** Default settings, but for the addresses and what the route's name says. */
  public Config config() {
    String[] nodes = nodes();
    Config config = new Config();
    switch (this) {
      case LEADER -> config.useSingleServer().setAddress(nodes[0]);
      case FOLLOWER -> config.useSingleServer().setAddress(nodes[1]);
      case REPLICATED -> config.useReplicatedServers().addNodeAddress(nodes);
      case MASTER_SLAVE -> config.useMasterSlaveServers().setMasterAddress(nodes[1]).addSlaveAddress(nodes[0], nodes[2]);
      case SENTINEL -> config.useSentinelServers().setMasterName("lockserver").addSentinelAddress(nodes);
      case CLUSTER -> config.useClusterServers().addNodeAddress(nodes);
      case CLUSTER_SCAN_1S -> config.useClusterServers().setScanInterval(1_000).addNodeAddress(nodes);
      case RESP3 -> Release.useResp3(config).useSingleServer().setAddress(nodes[2]);
      case PROXY -> config.useSingleServer().setAddress(addresses("proxy")[0]);
    }
    return config;
  }

  /** This JVM's client with default settings. */
  public RedissonClient client() {
    return CLIENTS.computeIfAbsent(this, route -> Redisson.create(config()));
  }

  /** A second client, whose watchdog lease and wait for a dead fair-lock waiter are short. */
  public RedissonClient briefClient() {
    return BRIEF_CLIENTS.computeIfAbsent(this, route -> {
      Config config = config();
      config.setLockWatchdogTimeout(SHORT_WATCHDOG_MS);
      Release.shortenFairWait(config);
      return Redisson.create(config);
    });
  }
}
