package shop;

import java.util.concurrent.locks.Lock;

/** The lock library in use. */
interface Locks {
  Lock named(String name);
}
