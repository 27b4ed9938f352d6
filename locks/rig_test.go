package locks_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/redcon"

	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/raftfsm"
	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

const wallOffsetMs = 1_800_000_000_000

// A rig is a leader's executor on a clock that the test moves, with a follower that
// gets each request's changes through the codec.
type rig struct {
	t               testing.TB
	store, follower *store.Store
	executor        *command.Executor
	standby         *command.Executor // the follower's
	nowMs           int64
	published       []string // "channel payload"
	clients         uint64
}

func newRig(tb testing.TB) *rig {
	tb.Helper()
	r := &rig{t: tb, store: store.New(), follower: store.New(), nowMs: 1000}
	r.executor, r.standby = command.NewExecutor(r.store, command.Config{}), command.NewExecutor(r.follower, command.Config{})
	return r
}

func (r *rig) now() store.Time { return store.Time{LeaseMs: r.nowMs, WallOffsetMs: wallOffsetMs} }

// pass moves the clock and lets the leader sweep.
func (r *rig) pass(ms int64) {
	r.nowMs += ms
	for more := true; more; r.commit() {
		more = r.executor.Sweep(r.now)
	}
}

func (r *rig) commit() {
	changes, err := raftfsm.DecodeChanges(nil, string(raftfsm.AppendChanges(nil, r.store.Seal())))
	require.NoError(r.t, err)
	r.store.Commit()
	for _, c := range changes {
		require.NoError(r.t, r.follower.Apply(c))
		if c.Op == store.OpPublish {
			r.published = append(r.published, c.Key+" "+c.Value)
		}
	}
}

func (r *rig) failOver() {
	r.store, r.follower, r.executor, r.standby = r.follower, r.store, r.standby, r.executor
}

// messages returns what was published since the last call.
func (r *rig) messages() []string {
	messages := r.published
	r.published = nil
	return messages
}

// send returns the last reply to a request.
func (r *rig) send(request string) (last reply) {
	answer, err := command.DecodeReply(r.executor.Execute(request, r.now))
	require.NoError(r.t, err)
	r.commit()
	for range answer.Count {
		_, last.RESP = redcon.ReadNextRESP(answer.Next())
	}
	return last
}

// A client is a connection, and a thread of a Redisson instance.
type client struct {
	*rig
	command.Client
	owner string
}

func (r *rig) client(name string) *client {
	r.clients++
	return &client{
		rig: r, owner: fmt.Sprintf("%08x-52a5-4c5b-9d0e-0d3a1b7c9e21:%d", r.clients, 40+r.clients),
		Client: command.Client{
			ID:   command.ConnectionID{Node: "n1", Boot: 1, Number: r.clients},
			Addr: fmt.Sprintf("10.0.0.%d:5000", r.clients), Name: name, User: "default", Admin: true, Protocol: resp.RESP2,
		},
	}
}

func (c *client) do(args ...string) reply { return c.send(command.NewRequest(c.Client, args)) }

func (c *client) eval(script string, keys []string, argv ...string) reply {
	result := c.do(append(append([]string{"EVAL", script, strconv.Itoa(len(keys))}, keys...), argv...)...)
	require.NotEqual(c.t, redcon.Type(redcon.Error), result.Type, result.String())
	return result
}

func (c *client) subscribe(channel string) {
	c.send(command.SubscribeRequest(c.Client, command.ToChannel, channel))
}

func (c *client) info(name string) reply { return c.do("LOCK", "INFO", name) }

// causes lists a lock's history, oldest first.
func (c *client) causes(name string) (causes []string) {
	for _, event := range c.do("LOCK", "HISTORY", name).items() {
		cause := event.get("cause").String()
		if cause == "" {
			cause = event.get("event").String()
		}
		causes = append([]string{cause}, causes...)
	}
	return causes
}

type reply struct{ redcon.RESP }

func (r reply) isNull() bool { return r.Type == redcon.Bulk && r.Data == nil }

func (r reply) items() (items []reply) {
	r.ForEach(func(item redcon.RESP) bool {
		items = append(items, reply{item})
		return true
	})
	return items
}

func (r reply) texts() (texts []string) {
	for _, item := range r.items() {
		texts = append(texts, item.String())
	}
	return texts
}

func (r reply) get(field string) reply { return reply{r.MapGet(field)} }

// pick returns some fields of a map, as text.
func (r reply) pick(fields ...string) (texts []string) {
	for _, field := range fields {
		texts = append(texts, r.get(field).String())
	}
	return texts
}
