package operations

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lockserver/lockserver/compat/harness"
)

// site is a network that is set up by docs/operations.md, from that page's own text.
type site struct {
	*network
	page    string
	secrets string // the directory in which the page's commands made them
}

func newSite(n *network) *site {
	s := &site{network: n, page: read(n.t, filepath.Join("..", "..", "docs", "operations.md")), secrets: n.t.TempDir()}
	run(n.t, "sh", "-ec", `cd "$0"`+"\n"+s.block("> cluster-secret"), s.secrets)
	return s
}

var codeBlock = regexp.MustCompile("(?s)```\\w*\n(.*?)```")

// block returns the first code block of the page that holds the text.
func (s *site) block(text string) string {
	for _, match := range codeBlock.FindAllStringSubmatch(s.page, -1) {
		if strings.Contains(match[1], text) {
			return match[1]
		}
	}
	require.FailNow(s.t, "no code block of the page holds "+text)
	return ""
}

// install prepares host lockN.example for node nN. Further settings follow the page's, and so override them.
func (s *site) install(number int, settings ...string) *host {
	h := s.addHost(fmt.Sprintf("lock%d.example", number))
	for _, name := range []string{"cluster-secret", "users", "admin-password", "cert.pem", "key.pem"} {
		h.write("/etc/lockserver/"+name, read(s.t, filepath.Join(s.secrets, name)))
	}
	h.write("/etc/lockserver/lockserver.env", s.block("LOCKSERVER_PEERS=")+fmt.Sprintf("LOCKSERVER_ID=n%d\n", number)+strings.Join(settings, "\n"))
	h.emptyDir(dataDir)
	h.emptyDir("/var/backups")
	return h
}

// join starts node nN with the page's settings for a new member.
func (s *site) join(number int) *host {
	h := s.install(number, "LOCKSERVER_PEERS=", strings.ReplaceAll(s.block("LOCKSERVER_JOIN="), "4", fmt.Sprint(number)))
	s.publishNames()
	h.startService()
	return h
}

// try runs a lockserver command on a host, in the page's shell for an operator.
func (s *site) try(h *host, args string) (string, error) {
	env := maps.Collect(assignments(strings.ReplaceAll(s.block("export LOCKSERVER_SERVER"), "export ", "")))
	line := h.command(env, append([]string{"lockserver"}, strings.Fields(args)...)...)
	output, err := exec.Command(line[0], line[1:]...).CombinedOutput()
	return string(output), err
}

func (s *site) must(h *host, args string) string {
	s.t.Helper()
	output, err := s.try(h, args)
	require.NoError(s.t, err, "lockserver %s\n%s", args, output)
	return output
}

// awaitVoters waits until the members are the named nodes, all voting and ready. It returns the leader.
func (s *site) awaitVoters(h *host, names string) string {
	s.t.Helper()
	var status struct {
		Leader  string
		Members []struct {
			ID           string
			Voter, Ready bool
		}
	}
	harness.Await(s.t, "the voters "+names, func() error {
		output, err := s.try(h, "status --json")
		if err == nil {
			err = json.Unmarshal([]byte(output), &status)
		}
		var voters []string
		for _, m := range status.Members {
			if m.Voter && m.Ready {
				voters = append(voters, m.ID)
			}
		}
		if err != nil || len(voters) != len(status.Members) || !slices.Equal(voters, strings.Fields(names)) {
			return fmt.Errorf("status is %s", output)
		}
		return nil
	})
	return status.Leader
}

// app is a client with the application's rights, which retries nothing.
func (s *site) app(h *host) *redis.Client {
	authorities := x509.NewCertPool()
	require.True(s.t, authorities.AppendCertsFromPEM([]byte(read(s.t, filepath.Join(s.secrets, "cert.pem")))))
	client := redis.NewClient(&redis.Options{
		Addr: h.ip + ":6379", TLSConfig: &tls.Config{RootCAs: authorities, ServerName: h.name},
		Password: strings.Fields(read(s.t, filepath.Join(s.secrets, "users")))[2], MaxRetries: -1, ReadTimeout: harness.Patience,
	})
	s.t.Cleanup(func() { _ = client.Close() })
	return client
}

// load takes and frees locks through a host until stop, which requires that no command failed and none was lost or doubled.
func (s *site) load(h *host) (stop func()) {
	client, ctx := s.app(h), context.Background()
	counter := fmt.Sprint("cycles-", time.Now().UnixNano())
	var workers errgroup.Group
	var stopping atomic.Bool
	var cycles atomic.Int64
	for worker := range 4 {
		workers.Go(func() error {
			for lock := fmt.Sprint(counter, "-", worker); !stopping.Load(); time.Sleep(5 * time.Millisecond) {
				for _, command := range [][]any{{"SET", lock, 1, "NX", "PX", 600_000}, {"INCR", counter}, {"GETDEL", lock}} {
					if err := client.Do(ctx, command...).Err(); err != nil {
						return fmt.Errorf("%s at %s: %w", command[0], time.Now().Format(time.StampMilli), err)
					}
				}
				cycles.Add(1)
			}
			return nil
		})
	}
	s.t.Cleanup(func() { stopping.Store(true) })
	return func() {
		s.t.Helper()
		stopping.Store(true)
		require.NoError(s.t, workers.Wait())
		counted, err := client.Get(ctx, counter).Int64()
		require.NoError(s.t, err)
		require.Equal(s.t, cycles.Load(), counted)
	}
}
