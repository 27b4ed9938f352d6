package rig;

import java.util.stream.Stream;
import org.junit.jupiter.params.provider.Arguments;

/**
 * The clients and the second JVM that all scenarios share. They connect before any scenario runs,
 * so that class loading eats into no lease and no response timeout.
 */
public final class Fleet {
  private static Peer peer;

  private Fleet() {}

  /** Connects everything on the first call, and returns the second JVM. */
  public static synchronized Peer ready() {
    if (peer == null) {
      Peer started = new Peer();
      for (Route route : Route.selected()) {
        Task<Boolean> connected = started.start(() -> route.client().getLock(Route.freshName()).isLocked());
        route.client();
        route.briefClient();
        connected.result();
      }
      peer = started;
    }
    return peer;
  }

  static Stream<Arguments> routesAndNames() {
    ready();
    return Route.selected().stream().map(route -> Arguments.of(route, Route.freshName()));
  }
}
