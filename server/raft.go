package server

import (
	"encoding/hex"
	"errors"
	"io"
	"sync"

	"github.com/lockserver/lockserver/cluster"
	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/resp"
)

const backupChunkBytes = 1 << 20

// RAFT is how the command line administers a cluster, through any node.
func init() {
	handle(map[string]handler{
		"raft|backup":  (*conn).raftBackup,
		"raft|digest":  (*conn).raftDigest,
		"raft|help":    help,
		"raft|members": (*conn).raftMembers,
		"raft|remove": func(c *conn, args []string) resp.Value {
			return okOr(c.server.node.RemoveMember(c.server.killed, args[2]))
		},
		"raft|snapshot": func(c *conn, _ []string) resp.Value { return okOr(c.server.node.Snapshot()) },
		"raft|transfer": (*conn).raftTransfer,
	})
}

func okOr(err error) resp.Value {
	if err != nil {
		return resp.Error("ERR " + err.Error())
	}
	return resp.OK
}

func (c *conn) raftMembers([]string) resp.Value {
	t := c.server.topology()
	var members []resp.Value
	for _, m := range c.server.node.Members(c.server.killed) {
		fields := resp.Bulks("id", m.ID, "peer", m.Address, "addr", t.record(m.ID).Addr, "role", m.Role, "version", m.Version)
		members = append(members, resp.Map(append(fields,
			resp.Bulk("voter"), resp.Flag(m.Voter), resp.Bulk("reachable"), resp.Flag(m.Reachable),
			resp.Bulk("ready"), resp.Flag(m.Ready), resp.Bulk("master"), resp.Flag(m.ID == t.masterID),
			resp.Bulk("term"), resp.Int(m.Term), resp.Bulk("applied_index"), resp.Int(m.AppliedIndex), resp.Bulk("lag"), resp.Int(m.Lag),
		)...))
	}
	return resp.Array(members...)
}

func (c *conn) raftTransfer(args []string) resp.Value {
	to := ""
	switch {
	case len(args) > 3:
		return command.WrongArity("raft|transfer")
	case len(args) == 3:
		to = args[2]
	}
	return okOr(c.server.node.TransferLeadership(c.server.killed, to))
}

// raftDigest gives this node's applied index and the digest of its state there.
func (c *conn) raftDigest([]string) resp.Value {
	index, digest := c.server.node.Digest()
	return resp.Array(resp.Int(index), resp.Bulk(hex.EncodeToString(digest[:])))
}

// raftBackup gives the next chunk of a backup file, starting one if need be, and null at its end.
func (c *conn) raftBackup([]string) resp.Value {
	chunk, err := c.backup.next(c.server.node)
	if err == nil {
		return resp.Bulk(chunk)
	}
	c.backup.close()
	if errors.Is(err, io.EOF) {
		return resp.Null
	}
	return okOr(err)
}

// backupStream is a backup that is written as fast as its connection asks for it.
type backupStream struct {
	pipe    *io.PipeReader
	writing sync.WaitGroup
}

func (b *backupStream) next(node *cluster.Node) (string, error) {
	if b.pipe == nil {
		var w *io.PipeWriter
		b.pipe, w = io.Pipe()
		b.writing.Go(func() { w.CloseWithError(node.Backup(w)) })
	}
	chunk := make([]byte, backupChunkBytes)
	n, err := io.ReadFull(b.pipe, chunk)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil // the next call meets the end
	}
	return string(chunk[:n]), err
}

func (b *backupStream) close() {
	if b.pipe != nil {
		_ = b.pipe.Close()
		b.writing.Wait()
		b.pipe = nil
	}
}
