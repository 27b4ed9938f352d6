package shop;

import jakarta.servlet.http.HttpSession;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.context.event.EventListener;
import org.springframework.session.data.redis.config.annotation.web.http.EnableRedisIndexedHttpSession;
import org.springframework.session.events.SessionExpiredEvent;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Spring Session, whose expiry events rest on keyspace notifications that it turns on itself. */
@RestController
@EnableRedisIndexedHttpSession
class Sessions {
  private final Set<String> expired = ConcurrentHashMap.newKeySet();

  @PostMapping("/sessions")
  String open(HttpSession session, @RequestParam int seconds) {
    session.setMaxInactiveInterval(seconds);
    return session.getId();
  }

  @GetMapping("/sessions/expired")
  Set<String> expired() {
    return expired;
  }

  @EventListener
  void onExpiry(SessionExpiredEvent event) {
    expired.add(event.getSessionId());
  }
}
