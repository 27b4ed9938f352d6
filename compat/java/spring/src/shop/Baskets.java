package shop;

import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** RedisTemplate. */
@RestController
class Baskets {
  private final StringRedisTemplate redis;

  Baskets(StringRedisTemplate redis) {
    this.redis = redis;
  }

  @PostMapping("/baskets/{user}/{item}")
  long add(@PathVariable String user, @PathVariable String item) {
    long count = redis.opsForHash().increment("basket:" + user, item, 1);
    redis.expire("basket:" + user, Duration.ofHours(1));
    return count;
  }

  @GetMapping("/baskets/{user}")
  Map<String, String> basket(@PathVariable String user) {
    return new TreeMap<>(redis.<String, String>opsForHash().entries("basket:" + user));
  }
}
