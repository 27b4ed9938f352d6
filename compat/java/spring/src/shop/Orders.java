package shop;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.locks.Lock;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** The flash sale. Instances share the stock file, and only the lock guards it. */
@RestController
class Orders {
  private final Locks locks;
  private final Path stock;

  Orders(Locks locks, @Value("${shop.stock}") String stock) {
    this.locks = locks;
    this.stock = Path.of(stock);
  }

  @PostMapping("/orders")
  String order() throws IOException, InterruptedException {
    Lock lock = locks.named("stock");
    if (!lock.tryLock(5, SECONDS)) {
      return "busy";
    }
    try {
      int left = Integer.parseInt(Files.readString(stock));
      if (left == 0) {
        return "sold out";
      }
      Thread.sleep(2);
      Files.writeString(stock, Integer.toString(left - 1));
      return "sold";
    } finally {
      lock.unlock();
    }
  }
}
