package harness

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strings"

	"github.com/redis/go-redis/v9"
)

// DurableRedis makes Redis sync each write before it replies.
var DurableRedis = []string{"--appendonly", "yes", "--appendfsync", "always"}

// Redis is a real redis-server process. A test calls Need(t, "redis-server") first.
type Redis struct {
	*Process
	Addr string
}

// StartRedis starts Redis, with no persistence unless the flags ask for it, and waits until it serves.
func StartRedis(t T, flags ...string) *Redis {
	t.Helper()
	dir := TempDir(t)
	r := &Redis{Addr: FreeAddr(t)}
	r.Process = NewProcess(t, filepath.Join(dir, "redis.log"), "redis-server",
		"--bind", "127.0.0.1", "--port", Port(r.Addr), "--dir", dir, "--save", "")
	r.Args = append(r.Args, flags...)
	r.Env = []string{"LC_ALL=C"} // SORT ALPHA follows the locale
	r.Restart()
	return r
}

// Restart kills Redis if it is running, starts it on the same data and waits until it serves.
func (r *Redis) Restart() {
	r.t.Helper()
	r.Kill()
	r.Start()
	r.Await("Redis to serve", func() error {
		info, err := Info(redis.Options{Addr: r.Addr}, "persistence")
		if redis.IsAuthError(err) {
			return nil
		}
		if err == nil && info["loading"] != "0" {
			return fmt.Errorf("loading is %q", info["loading"])
		}
		return err
	})
}

// Client is a go-redis client with default options, closed at cleanup.
func Client(t T, addr string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// Info asks for one section of INFO on a new connection, once.
func Info(options redis.Options, section string) (map[string]string, error) {
	// go-redis retries and logs a refused connection, and that is the usual answer while polling.
	conn, err := net.DialTimeout("tcp", options.Addr, probeTimeout)
	if err != nil {
		return nil, err
	}
	_ = conn.Close()

	options.MaxRetries, options.Protocol, options.DisableIdentity = -1, 2, true
	options.DialTimeout, options.ReadTimeout = probeTimeout, probeTimeout
	client := redis.NewClient(&options)
	defer func() { _ = client.Close() }()
	text, err := client.Info(context.Background(), section).Result()
	if err != nil {
		return nil, err
	}
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			fields[name] = value
		}
	}
	return fields, nil
}
