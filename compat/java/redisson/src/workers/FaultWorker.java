package workers;

import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import rig.Route;
import rig.Task;

/** An app on each selected route, with default settings. A round is /hold, then /load if wanted, then /report. */
public final class FaultWorker {
  record Report(
      Route route, int locksHeld, long locksLost, Sales.Report sales, Waiters.Report waiters, Map<String, Integer> exceptions) {}

  private final Route route;
  private final RedissonClient second;
  private volatile boolean running;
  private Errors errors;
  private HeldLocks held;
  private Task<Sales.Report> sales;
  private Task<Waiters.Report> waiters;

  private FaultWorker(Route route) {
    this.route = route;
    this.second = Redisson.create(route.config());
    route.client();
  }

  public static void main(String[] args) throws Exception {
    List<FaultWorker> apps = Route.selected().stream().map(FaultWorker::new).toList();
    Control.serve(Map.of(
        "/hold", () -> onEach(apps, app -> Task.run(app::hold)),
        "/load", () -> onEach(apps, app -> Task.run(app::load)),
        "/report", () -> onEach(apps, app -> Task.call(app::report))));
  }

  private static <T> List<T> onEach(List<FaultWorker> apps, Function<FaultWorker, Task<T>> step) {
    return apps.stream().map(step).toList().stream().map(Task::result).toList();
  }

  private void hold() throws InterruptedException {
    errors = new Errors();
    sales = null;
    waiters = null;
    held = new HeldLocks(route.client());
  }

  private void load() {
    running = true;
    sales = Task.call(() -> new Sales(List.of(route.client(), second), errors).runWhile(() -> running));
    waiters = Task.call(() -> new Waiters(route.client(), second, errors).runWhile(() -> running));
  }

  private Report report() {
    running = false;
    return new Report(route, HeldLocks.COUNT, held.countLost(),
        sales == null ? null : sales.result(), waiters == null ? null : waiters.result(), errors.counts());
  }
}
