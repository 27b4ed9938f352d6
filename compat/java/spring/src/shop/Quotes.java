package shop;

import java.util.UUID;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

/** Spring Cache. No two computed quotes are equal, so a repeated one came from the cache. */
@RestController
public class Quotes {
  @Cacheable("quotes")
  @GetMapping("/quotes/{item}")
  public String quote(@PathVariable String item) {
    return item + " " + UUID.randomUUID();
  }

  @CacheEvict(cacheNames = "quotes", allEntries = true, beforeInvocation = true)
  @DeleteMapping("/quotes")
  public void forget() {}
}
