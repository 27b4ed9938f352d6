package cluster

import (
	"github.com/hashicorp/raft"
)

// AppendEntries is the one Raft message on the path of every request, so it has a binary form: a
// frameAppend, then a frameEntry for each entry. The handshake has named the sender.

func encodeAppend(b []byte, req *raft.AppendEntriesRequest) []byte {
	b = appendFrame(b, frameAppend, "",
		req.Term, req.PrevLogEntry, req.PrevLogTerm, req.LeaderCommitIndex, uint64(len(req.Entries)))
	for _, entry := range req.Entries {
		b = appendFrame(b, frameEntry, entry.Data, entry.Index, entry.Term, uint64(entry.Type))
	}
	return b
}

func readAppend(c *peerConn, body []byte, from raft.RPCHeader) (*raft.AppendEntriesRequest, error) {
	req := &raft.AppendEntriesRequest{RPCHeader: from}
	var count uint64
	if _, err := readNumbers(body, &req.Term, &req.PrevLogEntry, &req.PrevLogTerm, &req.LeaderCommitIndex, &count); err != nil {
		return nil, err
	}
	if count > maxAppendEntries {
		return nil, errMalformed
	}
	for range count {
		kind, body, err := c.readFrame()
		if err != nil {
			return nil, err
		}
		entry := new(raft.Log)
		var entryType uint64
		if entry.Data, err = readNumbers(body, &entry.Index, &entry.Term, &entryType); err != nil || kind != frameEntry {
			return nil, errMalformed
		}
		entry.Type = raft.LogType(entryType)
		req.Entries = append(req.Entries, entry)
	}
	return req, nil
}

func encodeAppendResult(b []byte, resp *raft.AppendEntriesResponse) []byte {
	var success uint64
	if resp.Success {
		success = 1
	}
	return appendFrame(b, frameResult, "", resp.Term, resp.LastLog, success)
}

func readAppendResult(c *peerConn, resp *raft.AppendEntriesResponse) error {
	body, err := c.readResult()
	if err != nil {
		return err
	}
	var success uint64
	_, err = readNumbers(body, &resp.Term, &resp.LastLog, &success)
	// A follower that cannot store entries stops, so a refusal only ever asks for earlier ones.
	resp.Success, resp.NoRetryBackoff = success == 1, true
	return err
}

// senderHeader names a node as the sender of a Raft message.
func senderHeader(id raft.ServerID, address string) raft.RPCHeader {
	return raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(id), Addr: []byte(address)}
}

func isHeartbeat(req *raft.AppendEntriesRequest) bool {
	return req.PrevLogEntry == 0 && len(req.Entries) == 0
}
