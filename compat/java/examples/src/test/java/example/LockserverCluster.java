package example;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.gson.Gson;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.util.List;
import java.util.Objects;
import org.redisson.config.Config;

/**
 * Three lockserver nodes for a test, on free ports, with nothing kept afterwards.
 * It runs the program in LOCKSERVER_BIN, or else `lockserver` from the PATH.
 */
final class LockserverCluster implements AutoCloseable {
  record Node(String id, String addr, long pid) {
    String url() {
      return "redis://" + addr;
    }

    /** kill -9. */
    void kill() {
      ProcessHandle process = ProcessHandle.of(pid).orElseThrow();
      process.destroyForcibly();
      process.onExit().join();
    }
  }

  private record Ready(List<Node> nodes) {}

  private final Process dev;
  private final List<Node> nodes;

  LockserverCluster() throws IOException {
    String program = Objects.requireNonNullElse(System.getenv("LOCKSERVER_BIN"), "lockserver");
    dev = new ProcessBuilder(program, "dev", "--nodes", "3", "--ephemeral", "--port", "0", "--json")
        .redirectError(ProcessBuilder.Redirect.INHERIT)
        .start();
    String line = dev.inputReader().readLine(); // It comes when every node is ready.
    if (line == null) {
      throw new IOException("lockserver dev did not start: its message is above");
    }
    nodes = new Gson().fromJson(line, Ready.class).nodes();
  }

  /** Every node answers as a sentinel, so Redisson finds a live one by itself. */
  Config redissonConfig() {
    Config config = new Config();
    config.useSentinelServers().setMasterName("lockserver").addSentinelAddress(nodes.stream().map(Node::url).toArray(String[]::new));
    return config;
  }

  /** Waits until a node says that it leads. */
  Node leader() throws InterruptedException {
    for (; ; Thread.sleep(50)) {
      for (Node node : nodes) {
        if (leads(node)) {
          return node;
        }
      }
    }
  }

  private static boolean leads(Node node) {
    URI address = URI.create(node.url());
    try (Socket socket = new Socket(address.getHost(), address.getPort())) {
      socket.getOutputStream().write("INFO raft\r\nQUIT\r\n".getBytes(US_ASCII));
      return new String(socket.getInputStream().readAllBytes(), US_ASCII).contains("raft_role:leader");
    } catch (IOException killed) {
      return false;
    }
  }

  @Override
  public void close() {
    dev.destroy();
    dev.onExit().join();
  }
}
