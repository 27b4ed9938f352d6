package rig;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.Serializable;
import java.nio.file.Path;

/** Bottles counted in a file, outside the server, with nothing but the caller's lock to guard them. */
public record Stock(String file) implements Serializable {
  public static final int BOTTLES = 100;

  public static Stock full(Path file) throws IOException {
    try (RandomAccessFile count = new RandomAccessFile(file.toFile(), "rw")) {
      count.writeInt(BOTTLES);
    }
    return new Stock(file.toString());
  }

  /** Reads, checks, takes its time and writes. False means sold out. */
  public boolean sellOne(long thinkMs) throws IOException, InterruptedException {
    try (RandomAccessFile count = new RandomAccessFile(file, "rw")) {
      int left = count.readInt();
      if (left <= 0) {
        return false;
      }
      Thread.sleep(thinkMs);
      count.seek(0);
      count.writeInt(left - 1);
      return true;
    }
  }
}
