package workers;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.redisson.api.RFencedLock;
import org.redisson.api.RLock;
import org.redisson.client.RedisException;
import rig.Route;
import rig.Task;

/**
 * An app whose server is replaced under it. Its threads take a fenced lock again and again and note each
 * hold in the file in -Djournal, as "enter TOKEN NAME" and "leave TOKEN NAME". It also keeps one lock throughout.
 */
public final class CutOverWorker {
  private static final int THREADS = 3;
  private static final long HOLD_MS = 10;

  private final String name = Route.property("name")[0];
  private final Path journal = Path.of(Route.property("journal")[0]);
  private final RLock kept = Route.PROXY.client().getLock("kept by " + name);
  private final RFencedLock contended = Route.PROXY.client().getFencedLock("contended");
  private final Errors errors = new Errors();

  public static void main(String[] args) throws Exception {
    CutOverWorker app = new CutOverWorker();
    Control.serve(Map.of("/start", app::start, "/still-holds", () -> app.errors.retry(app.kept::isHeldByCurrentThread)));
  }

  private boolean start() {
    for (int i = 0; i < THREADS; i++) {
      Task.run(() -> {
        while (true) {
          holdOnce();
          Thread.sleep(HOLD_MS);
        }
      });
    }
    return kept.tryLock();
  }

  private void holdOnce() throws Exception {
    try {
      Long token = contended.tryLockAndGetToken(5, SECONDS);
      if (token != null) {
        Files.writeString(journal, "enter " + token + " " + name + "\n", APPEND);
        Thread.sleep(HOLD_MS);
        Files.writeString(journal, "leave " + token + " " + name + "\n", APPEND);
        contended.unlock();
      }
    } catch (RedisException | IllegalMonitorStateException e) {
      errors.count(e);
      // The pause may have swallowed the unlock. Left like that, this thread would re-enter for ever.
      errors.retry(() -> {
        while (contended.isHeldByCurrentThread()) {
          contended.unlock();
        }
        return null;
      });
    }
  }
}
