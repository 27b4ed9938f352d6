// Package lockview reads the LOCK commands into Go values, for the console and
// the command line. It is an ordinary client: it knows replies, and not the store.
package lockview

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/lockserver/lockserver/locks"
)

// pageLocks keeps each LOCK LIST short, as other commands wait for it.
const pageLocks = "200"

// Client runs one command in a database, and returns its RESP2 reply as redigo does.
type Client func(database int, args ...string) (any, error)

// Filter picks live locks.
type Filter struct {
	Databases []int  // none means all
	Match     string // a glob pattern; empty means any name
	Attention bool   // only those that need it
}

// Each visits the live locks, asking for a page at a time until ctx ends. It
// misses none that is held throughout.
func (c Client) Each(ctx context.Context, filter Filter, visit func(Lock)) error {
	if len(filter.Databases) == 0 {
		stats, err := c.Stats()
		if err != nil {
			return err
		}
		filter.Databases = stats.Databases
	}
	for _, database := range filter.Databases {
		for cursor := ""; cursor != "0"; {
			if err := ctx.Err(); err != nil {
				return err
			}
			reply, err := c(database, filter.command(cmp.Or(cursor, "0"))...)
			if err != nil {
				return err
			}
			page, _ := reply.([]any)
			if len(page) != 2 {
				return fmt.Errorf("LOCK LIST gave a %T in place of a cursor and a page", reply)
			}
			cursor = textOf(page[0])
			for _, row := range listOf(page[1], recordOf) {
				visit(lockOf(database, row))
			}
		}
	}
	return nil
}

func (f Filter) command(cursor string) []string {
	args := []string{"LOCK", "LIST", "CURSOR", cursor, "COUNT", pageLocks}
	if f.Match != "" {
		args = append(args, "MATCH", f.Match)
	}
	if f.Attention {
		args = append(args, "ONLY", "ATTENTION")
	}
	return args
}

// Info describes one lock. It returns nil if nothing is held under that name.
func (c Client) Info(database int, name string) (*Details, error) {
	reply, err := c(database, "LOCK", "INFO", name)
	if err != nil || reply == nil {
		return nil, err
	}
	return detailsOf(database, recordOf(reply)), nil
}

// HistoryQuery picks events.
type HistoryQuery struct {
	Lock     *ID // nil means all locks of all databases
	Count    int
	Abnormal bool // only ends other than a release
}

// History returns the latest events, newest first.
func (c Client) History(q HistoryQuery) ([]locks.Event, error) {
	database, args := 0, []string{"LOCK", "HISTORY"}
	if q.Lock != nil {
		database, args = q.Lock.Database, append(args, q.Lock.Name)
	}
	args = append(args, "COUNT", strconv.Itoa(q.Count))
	if q.Abnormal {
		args = append(args, "ONLY", "ABNORMAL")
	}
	reply, err := c(database, args...)
	return listOf(reply, eventOf), err
}

// Stats returns the leader's figures.
func (c Client) Stats() (Stats, error) {
	reply, err := c(0, "LOCK", "STATS")
	return statsOf(recordOf(reply)), err
}

// Break ends the grant with this token, and reports whether it still stood.
func (c Client) Break(database int, name string, token int64) (bool, error) {
	reply, err := c(database, "LOCK", "BREAK", name, strconv.FormatInt(token, 10))
	return intOf(reply) == 1, err
}
