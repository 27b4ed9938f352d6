package cluster

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/hashicorp/raft"

	"github.com/lockserver/lockserver/raftfsm"
)

var identityKey = []byte("lockserver")

// identityRecord is stored as JSON under identityKey.
type identityRecord struct {
	Format  int           `json:"format"`
	Server  raft.ServerID `json:"server"`
	Cluster string        `json:"cluster,omitempty"`
}

// identity says whose data directory this is.
type identity struct {
	server raft.ServerID
	stable raft.StableStore

	mu        sync.Mutex
	clusterID string
}

// loadIdentity reads the directory's identity, or gives a new directory one.
func loadIdentity(stable raft.StableStore, cfg Config) (*identity, error) {
	stored, err := stable.Get(identityKey)
	if err != nil && err.Error() == "not found" { // Raft's stores share this text, not an error value
		id := &identity{server: raft.ServerID(cfg.ID + "/" + rand.Text()), stable: stable}
		return id, id.save("")
	}
	var record identityRecord
	if err == nil {
		err = json.Unmarshal(stored, &record)
	}
	switch {
	case err != nil:
		return nil, damaged(cfg.Dir, err)
	case record.Format > raftfsm.FormatVersion:
		return nil, fmt.Errorf("the data directory %s has format version %d, and this lockserver reads up to %d: run a newer release",
			cfg.Dir, record.Format, raftfsm.FormatVersion)
	case nameOf(record.Server) != cfg.ID:
		return nil, fmt.Errorf("the data directory %s belongs to node %s, not %s: correct --id or --data", cfg.Dir, nameOf(record.Server), cfg.ID)
	}
	return &identity{server: record.Server, stable: stable, clusterID: record.Cluster}, nil
}

func (id *identity) save(cluster string) error {
	record, err := json.Marshal(identityRecord{Format: raftfsm.FormatVersion, Server: id.server, Cluster: cluster})
	if err != nil {
		return err
	}
	return id.stable.Set(identityKey, record)
}

// cluster is empty until the node has run in a cluster.
func (id *identity) cluster() string {
	id.mu.Lock()
	defer id.mu.Unlock()
	return id.clusterID
}

// enter binds the directory to a cluster, for good.
func (id *identity) enter(cluster string) error {
	id.mu.Lock()
	defer id.mu.Unlock()
	switch id.clusterID {
	case cluster:
		return nil
	case "":
		if err := id.save(cluster); err != nil {
			return err
		}
		id.clusterID = cluster
		return nil
	}
	return fmt.Errorf("node %s belongs to another cluster", nameOf(id.server))
}
