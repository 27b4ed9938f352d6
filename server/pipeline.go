package server

import (
	"bytes"
	"slices"
	"time"

	"github.com/lockserver/lockserver/cluster"
	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/resp"
)

// A request is sent once it holds this much, so that one client's pipeline delays others little.
const (
	maxPipelineCommands = 512
	maxPipelineBytes    = 256 << 10
)

// call is a command that has passed admit.
type call struct {
	spec *command.Spec
	args []string
}

// pipeline gathers the data commands that a connection has ready, for one request.
type pipeline struct {
	calls []call
	args  []string // backs the args of calls
	bytes int

	// A turn is the handling of all input that arrived together.
	answered bool  // a request of this turn has ended
	applied  bool  // one has taken effect, or may have
	stalled  error // one has failed; the rest of the turn fails at once rather than after its own hold
}

// endTurn is told whether the input stopped inside a command, so that the client's pipeline goes on.
func (p *pipeline) endTurn(goesOn bool) {
	p.answered, p.stalled, p.applied = false, nil, p.applied && goesOn
}

func (c *conn) enqueue(spec *command.Spec, args []string) {
	p := &c.pipeline
	p.args = append(p.args, args...)
	p.calls = append(p.calls, call{spec, p.args[len(p.args)-len(args):]})
	p.bytes += argumentBytes(args)
	if len(p.calls) >= maxPipelineCommands || p.bytes >= maxPipelineBytes {
		c.runPipeline()
	}
}

// argumentBytes is the memory that args hold.
func argumentBytes(args []string) int {
	const overhead = 24 // a string header, and the framing that stays in the command's allocation
	total := overhead * len(args)
	for _, arg := range args {
		total += len(arg)
	}
	return total
}

// runPipeline runs and answers the gathered commands.
func (c *conn) runPipeline() {
	p := &c.pipeline
	if len(p.calls) == 0 {
		return
	}
	for calls := p.calls; len(calls) > 0 && c.alive(); {
		calls = calls[c.runCalls(calls):]
		if len(c.out) >= flushBytes {
			c.flush()
		}
	}
	clear(p.calls)
	clear(p.args)
	if p.bytes >= maxPipelineBytes {
		p.args = nil
	}
	p.calls, p.args, p.bytes = p.calls[:0], p.args[:0], 0
}

// runCalls sends one request and returns how many of the calls it has answered.
func (c *conn) runCalls(calls []call) int {
	started := c.server.now()
	c.noteActivity(calls[len(calls)-1].spec, started)
	if m := c.server.move.Load(); m != nil && len(calls) == 1 && !c.pipeline.applied && c.reader.Buffered() == 0 && m.defers(calls[0]) {
		c.lastRequest.Store(int64(started))
		c.reply(errMoving)
		return 1
	}
	reply, err := c.sendPipeline(calls...)
	if err != nil {
		for _, call := range calls {
			c.reply(c.failure(err, call))
			c.transaction.dirty = c.transaction.dirty || call.spec == watchSpec
		}
		return len(calls)
	}
	c.relayReplies(&reply, calls[:reply.Count], c.server.now()-started)
	if reply.Outcome == command.Watching {
		c.watch(calls[reply.Count-1].args[1:], reply.Revision)
	}
	return reply.Count
}

func (c *conn) sendPipeline(calls ...call) (command.Reply, error) {
	c.request.Begin()
	for _, call := range calls {
		c.request.Add(call.args)
	}
	return c.send(c.request.String(), calls)
}

// send runs a request in the cluster, for the commands of this turn.
func (c *conn) send(request string, calls []call) (command.Reply, error) {
	p := &c.pipeline
	p.answered = true
	c.lastRequest.Store(c.lastActive.Load())
	if c.server.pause.lately() {
		c.kill()
	}
	if p.stalled != nil || c.killed.Load() {
		return command.Reply{}, notSentAfter(p.stalled)
	}
	encoded, err := c.caller.Do(request)
	if err != nil {
		if !notApplied(err) && !slices.ContainsFunc(calls, mayWrite) {
			err = cluster.ErrNotApplied // a read leaves nothing behind, whatever became of it
		}
		p.stalled, p.applied = err, p.applied || !notApplied(err)
		return command.Reply{}, err
	}
	p.applied = true
	return command.DecodeReply(encoded)
}

func mayWrite(c call) bool { return !c.spec.Is(command.ReadOnly) }

// relayReplies answers calls that ran together and so share the time that they took.
func (c *conn) relayReplies(reply *command.Reply, calls []call, took time.Duration) {
	for _, call := range calls {
		encoded := reply.Next()
		c.relay(encoded)
		if bytes.HasPrefix(encoded, []byte("-OOM ")) {
			c.server.stats.refuse(refusedMemory)
		}
		c.server.stats.count(call.spec, took/time.Duration(len(calls)), isError(encoded))
		c.server.slowlog.record(c, call.args, took/time.Duration(len(calls)))
	}
}

func isError(encoded []byte) bool { return len(encoded) > 0 && encoded[0] == '-' }

func (c *conn) noteActivity(spec *command.Spec, now time.Duration) {
	c.lastCommand.Store(spec)
	c.lastActive.Store(int64(now))
}

// ask runs one of the node's own requests for a session command.
func (c *conn) ask(request string) (text string, refusal resp.Value) {
	encoded, err := c.caller.Do(request)
	if err != nil {
		return "", c.failure(err, call{})
	}
	if text, err = command.DecodeNodeReply(encoded); err != nil {
		return "", resp.Error(err.Error())
	}
	return text, resp.Null
}
