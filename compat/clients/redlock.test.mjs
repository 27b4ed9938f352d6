// node-redlock on ioredis. Each Redlock has one client: the cluster is the majority.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import Redis from "ioredis";
import Redlock from "redlock";

const clients = [process.env.LEADER_URL, process.env.FOLLOWER_URL].map((url) => new Redis(url));
const [onLeader, onFollower] = clients.map((client) => new Redlock([client], { retryCount: -1, retryDelay: 10, retryJitter: 10 }));
after(() => Promise.all(clients.map((client) => client.quit())));

test("buyers sell exactly the stock", async () => {
  let stock = 100;
  let orders = 0;
  const buyer = async (redlock) => {
    for (let i = 0; i < 20; i++) {
      const lock = await redlock.lock("node:stock", 60_000);
      const left = stock;
      await sleep(1);
      if (left > 0) {
        stock = left - 1;
        orders++;
      }
      await lock.unlock();
    }
  };
  await Promise.all([onLeader, onFollower].flatMap((redlock) => [buyer(redlock), buyer(redlock), buyer(redlock)]));
  assert.equal(orders, 100);
});

test("a lock on two resources is extended, and keeps out a rival on either", async () => {
  const lock = await onFollower.lock(["node:a", "node:b"], 60_000);
  await lock.extend(600_000);
  assert.ok((await clients[0].pttl("node:b")) > 60_000);
  const impatient = new Redlock([clients[0]], { retryCount: 0 });
  await assert.rejects(impatient.lock("node:b", 60_000), Redlock.LockError);
  await lock.unlock();
  await impatient.lock("node:b", 60_000);
});
