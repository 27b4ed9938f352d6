package rig;

import java.io.EOFException;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;

/** Another JVM with this one's options and class path, which runs the lambdas sent to it. It ends with this one. */
public final class Peer {
  /** A lambda that captures only serializable values. */
  public interface Job<T extends Serializable> extends Callable<T>, Serializable {}

  private record Outcome(int job, Serializable value, Throwable failure) implements Serializable {}

  private final Process process;
  private final ObjectOutputStream jobs;
  private final List<CompletableFuture<Serializable>> outcomes = new ArrayList<>();

  public Peer() {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
    // The JVM's own warnings go to standard output, which here carries the outcomes.
    command.addAll(List.of("-Xlog:disable", "-cp", System.getProperty("java.class.path"), Peer.class.getName()));
    try {
      process = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
      jobs = new ObjectOutputStream(process.getOutputStream());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Task.run(this::readOutcomes);
  }

  /** Runs the job on a new thread of the other JVM. */
  @SuppressWarnings("unchecked")
  public synchronized <T extends Serializable> Task<T> start(Job<T> job) {
    CompletableFuture<Serializable> outcome = new CompletableFuture<>();
    outcomes.add(outcome);
    send(jobs, job);
    return new Task<>((CompletableFuture<T>) outcome);
  }

  /** kill -9. */
  public void kill() throws InterruptedException {
    process.destroyForcibly().waitFor();
  }

  private void readOutcomes() throws IOException, ClassNotFoundException {
    try (ObjectInputStream in = new ObjectInputStream(process.getInputStream())) {
      while (true) {
        complete((Outcome) in.readObject());
      }
    } finally {
      synchronized (this) {
        outcomes.forEach(outcome -> outcome.completeExceptionally(new IllegalStateException("the other JVM has ended")));
      }
    }
  }

  private synchronized void complete(Outcome outcome) {
    if (outcome.failure() == null) {
      outcomes.get(outcome.job()).complete(outcome.value());
    } else {
      outcomes.get(outcome.job()).completeExceptionally(outcome.failure());
    }
  }

  private static void send(ObjectOutputStream out, Serializable message) {
    synchronized (out) {
      try {
        out.writeObject(message);
        out.flush();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  public static void main(String[] args) throws IOException, ClassNotFoundException {
    ObjectOutputStream out = new ObjectOutputStream(System.out);
    try (ObjectInputStream in = new ObjectInputStream(System.in)) {
      for (int count = 0; ; count++) {
        int number = count;
        Job<?> job = (Job<?>) in.readObject();
        Task.run(() -> {
          try {
            send(out, new Outcome(number, job.call(), null));
          } catch (Exception | AssertionError e) {
            send(out, new Outcome(number, null, e));
          }
        });
      }
    } catch (EOFException parentHasEnded) {
      System.exit(0);
    }
  }
}
