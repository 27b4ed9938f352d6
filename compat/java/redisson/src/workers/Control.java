package workers;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.concurrent.Callable;
import rig.Route;

/** Lets the Go test call a worker's steps over HTTP, one at a time and on one thread, on the port in -Dcontrol. */
final class Control {
  private Control() {}

  static void serve(Map<String, Callable<?>> steps) throws IOException {
    int port = Integer.parseInt(Route.property("control")[0]);
    HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
    steps.forEach((path, step) -> server.createContext(path, exchange -> {
      int status = 200;
      String body;
      try {
        body = new Gson().toJson(step.call());
      } catch (Exception | AssertionError e) {
        e.printStackTrace();
        status = 500;
        body = e.toString();
      }
      try (exchange) {
        exchange.sendResponseHeaders(status, 0);
        exchange.getResponseBody().write(body.getBytes(UTF_8));
      }
    }));
    server.start();
  }
}
