package scenarios;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.client.NettyHook;
import rig.Fleet;
import rig.Release;
import rig.Route;

/**
 * Redisson puts a lock script in a batch with WAIT where it knows of replicas, and resends a batch that times
 * out, which can count one acquire twice. A newer release probes for WAIT first, and must be put off it.
 */
@Tag("lockserver")
class ReplicaWaitTest implements NettyHook {
  private final StringBuffer sent = new StringBuffer();

  @Test
  void onlyAReleaseThatDoesNotProbeWaitsForReplicas() {
    Fleet.ready();
    RedissonClient client = Redisson.create(Route.SENTINEL.config().setNettyHook(this));
    try {
      RLock lock = client.getLock(Route.freshName());
      lock.lock();
      lock.unlock();
      assertTrue(sent.indexOf("WAIT") >= 0, "the first use asks, or waits");

      sent.setLength(0);
      lock.lock();
      lock.unlock();
      assertEquals(!Release.PROBES_FOR_WAIT, sent.indexOf("WAIT") >= 0);
    } finally {
      client.shutdown();
    }
  }

  @Override
  public void afterChannelInitialization(Channel channel) {
    channel.pipeline().addFirst(new ChannelOutboundHandlerAdapter() {
      @Override
      public void write(ChannelHandlerContext context, Object bytes, ChannelPromise promise) {
        sent.append(((ByteBuf) bytes).toString(ISO_8859_1));
        context.write(bytes, promise);
      }
    });
  }

  @Override
  public void afterBoostrapInitialization(Bootstrap bootstrap) {}
}
