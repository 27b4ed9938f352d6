package transcript

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/lockserver/lockserver/compat/harness"
	"github.com/lockserver/lockserver/compat/wire"
)

const (
	blockedSilence = 30 * time.Millisecond
	untilPatience  = 20 * time.Second
	untilInterval  = 10 * time.Millisecond
)

// emptying brings a server back to the state that each case starts from.
var emptying = [][]string{{"CONFIG", "SET", "notify-keyspace-events", ""}, {"FLUSHALL"}, {"SCRIPT", "FLUSH"}}

// player holds one case's connections.
type player struct {
	t        harness.T
	addr     string
	protocol int
	conns    map[string]*wire.Conn
	saved    map[string]string
}

// Play runs the case on the server at addr, which it empties first. It hands report each step's
// reply, or what a marker found wrong with it. It ends t if a reply is missing or left over.
func (c *Case) Play(t harness.T, addr string, protocol int, report func(step *Step, reply string, err error)) {
	t.Helper()
	p := &player{t: t, addr: addr, protocol: protocol, conns: map[string]*wire.Conn{}, saved: map[string]string{}}
	for _, command := range emptying {
		if reply, err := p.conn("").Do(command...); err != nil || reply.Kind != wire.Status {
			t.Fatalf("%q: %v %v", command, reply, err)
		}
	}
	for _, step := range c.Steps {
		reply, err := step.filter(p.repeat(step))
		report(step, reply.String(), err)
	}
	// RESET shows a stray reply, and ends each subscription before the next case counts them.
	for name, conn := range p.conns {
		if reply, err := conn.Do("RESET"); err != nil || reply.String() != "+RESET" {
			t.Fatalf("after the case, RESET on connection %q got %v %v", name, reply, err)
		}
	}
}

func (p *player) conn(name string) *wire.Conn {
	if p.conns[name] == nil {
		conn, err := wire.Dial(p.addr, p.protocol)
		harness.Check(p.t, err)
		p.t.Cleanup(func() { _ = conn.Close() })
		p.conns[name] = conn
	}
	return p.conns[name]
}

// repeat runs a step once, or as often as @until needs.
func (p *player) repeat(step *Step) wire.Reply {
	for deadline := time.Now().Add(untilPatience); ; time.Sleep(untilInterval) {
		reply, err := p.exchange(step)
		if err != nil {
			p.t.Fatalf("line %d: %q: %v", step.Line, step.Args, err)
		}
		if name, ok := step.marker("@save"); ok {
			p.saved["$"+name[0]] = reply.Text
		}
		pattern, ok := step.marker("@until")
		if !ok || time.Now().After(deadline) {
			return reply
		}
		if _, err := match(reply, pattern); err == nil {
			return reply
		}
	}
}

func (p *player) exchange(step *Step) (reply wire.Reply, err error) {
	conn, args := p.conn(step.conn), slices.Clone(step.Args)
	for i, arg := range args {
		if value, ok := p.saved[arg]; ok {
			args[i] = value
		}
	}
	switch {
	case step.has("@scan"):
		return conn.ScanAll(args...)
	case step.has("@raw"):
		err = conn.SendRaw(args[0])
	case len(args) > 0:
		err = conn.Send(args...)
	}
	if err != nil {
		return reply, err
	}
	if !step.has("@blocks") {
		return p.read(step)
	}
	if !conn.Silent(blockedSilence) {
		reply, err = conn.Read()
		return reply, errors.Join(fmt.Errorf("it did not block, but got %v", reply), err)
	}
	return wire.Reply{Kind: wire.Sequence}, nil
}

func (p *player) read(step *Step) (_ wire.Reply, err error) {
	count := 1
	if text, ok := step.marker("@replies"); ok {
		if count, err = strconv.Atoi(text[0]); err != nil {
			return wire.Reply{}, err
		}
	}
	all := wire.Reply{Kind: wire.Sequence}
	for range count {
		reply, err := p.conn(step.conn).Read()
		if err != nil {
			return reply, fmt.Errorf("after [%v]: %w", all, err)
		}
		all.Elems = append(all.Elems, reply)
		if reply.Kind == wire.Closed {
			delete(p.conns, step.conn)
			break
		}
	}
	if count == 1 {
		return all.Elems[0], nil
	}
	return all, nil
}
