package cluster

import (
	"log"
	"os"
)

// raft-wal imports a package whose init takes over the standard logger. A program that embeds a
// node gets its logger back here.
func init() {
	log.SetOutput(os.Stderr)
	log.SetFlags(log.LstdFlags)
}
