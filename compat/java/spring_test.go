package java_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

const bottles = 100

// shop is two instances of the app in spring/: one is given a host and port, and one the sentinels.
type shop struct {
	cluster            *harness.Cluster
	direct, bySentinel app
	stockFile          string
}

func TestSpringBootOnRedissonStarter(t *testing.T) {
	needJava(t)
	for version, prefix := range map[string]string{"3.16.8": "spring.redis", "4.8.0": "spring.data.redis"} {
		t.Run(version, func(t *testing.T) {
			startShop(t, "spring/starter-"+version, prefix).runCommonScenarios(t)
		})
	}
}

// TestSpringBootOnLettuce sells under Spring Integration's RedisLockRegistry.
func TestSpringBootOnLettuce(t *testing.T) {
	needJava(t)
	s := startShop(t, "spring/lettuce", "spring.data.redis")
	s.runCommonScenarios(t)

	t.Run("ShedLock", func(t *testing.T) {
		require.Equal(t, "running", s.direct.call(t, http.MethodPost, "/stocktaking"))
		require.Equal(t, "skipped", s.bySentinel.call(t, http.MethodPost, "/stocktaking"))
		s.direct.call(t, http.MethodDelete, "/stocktaking")
		require.Equal(t, "running", s.bySentinel.call(t, http.MethodPost, "/stocktaking"))
	})

	leader := s.cluster.Leader()
	session := s.direct.call(t, http.MethodPost, "/sessions?seconds=5")
	leader.Kill()
	require.NotContains(t, s.direct.call(t, http.MethodGet, "/sessions/expired"), session, "the session expired before the kill")
	harness.Await(t, "the session's expiry event", func() error {
		if expired := s.direct.call(t, http.MethodGet, "/sessions/expired"); !strings.Contains(expired, session) {
			return fmt.Errorf("%s is not among %s", session, expired)
		}
		return nil
	})
}

func startShop(t *testing.T, module, prefix string) shop {
	s := shop{cluster: harness.StartCluster(t, 3), stockFile: filepath.Join(t.TempDir(), "stock")}
	start := func(settings ...string) app {
		addr := harness.FreeAddr(t)
		return app{startJVM(t, module, append(settings, property("shop.stock", s.stockFile), property("logging.level.root", "warn"),
			property("management.endpoint.health.show-components", "always"),
			property("server.address", "127.0.0.1"), property("server.port", harness.Port(addr)), "shop.Shop")...), addr}
	}
	s.direct = start(property(prefix+".host", "127.0.0.1"), property(prefix+".port", harness.Port(s.cluster.Follower().Addr)))
	s.bySentinel = start(property(prefix+".sentinel.master", "lockserver"), property(prefix+".sentinel.nodes", s.cluster.Addrs()...))
	for _, instance := range []app{s.direct, s.bySentinel} {
		instance.awaitListening(t)
		instance.Await("the app to be healthy", func() error { // it listens before it has finished starting
			_, err := instance.try(http.MethodGet, "/actuator/health")
			return err
		})
	}
	return s
}

func (s shop) runCommonScenarios(t *testing.T) {
	instances := []app{s.direct, s.bySentinel}

	t.Run("health", func(t *testing.T) {
		for _, instance := range instances {
			require.Contains(t, instance.call(t, http.MethodGet, "/actuator/health"), `"status":"UP"`)
			require.Contains(t, instance.call(t, http.MethodGet, "/actuator/health/redis"), `"status":"UP"`)
		}
	})

	t.Run("flash sale", func(t *testing.T) {
		require.NoError(t, os.WriteFile(s.stockFile, fmt.Append(nil, bottles), 0o600))
		var orders atomic.Int32
		var buyers sync.WaitGroup
		// Each instance is asked for 80 bottles, so selling 100 takes both.
		for i := range 20 {
			buyers.Go(func() {
				for answered := 0; answered < 8; {
					answer, err := instances[i%2].try(http.MethodPost, "/orders")
					if !assert.NoError(t, err) {
						return
					}
					if answer != "busy" {
						answered++
					}
					if answer == "sold" {
						orders.Add(1)
					}
				}
			})
		}
		buyers.Wait()
		require.EqualValues(t, bottles, orders.Load())
	})

	t.Run("cache", func(t *testing.T) {
		// Spring Data Redis 4 writes and clears its cache in the background.
		var quote string
		harness.Await(t, "both instances to give one quote", func() error {
			quote = s.direct.call(t, http.MethodGet, "/quotes/wine")
			if other := s.bySentinel.call(t, http.MethodGet, "/quotes/wine"); other != quote {
				return fmt.Errorf("they give %q and %q", quote, other)
			}
			return nil
		})
		s.bySentinel.call(t, http.MethodDelete, "/quotes")
		harness.Await(t, "a new quote", func() error {
			if s.direct.call(t, http.MethodGet, "/quotes/wine") == quote {
				return fmt.Errorf("it is still %q", quote)
			}
			return nil
		})
	})

	t.Run("RedisTemplate", func(t *testing.T) {
		require.Equal(t, "1", s.direct.call(t, http.MethodPost, "/baskets/u1/wine"))
		require.Equal(t, "2", s.bySentinel.call(t, http.MethodPost, "/baskets/u1/wine"))
		require.JSONEq(t, `{"wine": "2"}`, s.direct.call(t, http.MethodGet, "/baskets/u1"))
	})
}
