package shop;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cache.annotation.EnableCaching;

/** An ordinary Spring Boot app. It knows of its server only through Spring's Redis properties. */
@EnableCaching
@SpringBootApplication(proxyBeanMethods = false)
public class Shop {
  public static void main(String[] args) {
    SpringApplication.run(Shop.class, args);
  }
}
