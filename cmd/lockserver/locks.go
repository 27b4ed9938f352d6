package main

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/gomodule/redigo/redis"

	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/console/lockview"
	"github.com/lockserver/lockserver/locks"
)

type locksCommand struct {
	List    locksListCommand    `cmd:"" default:"withargs" help:"List the live locks, oldest first."`
	Show    locksShowCommand    `cmd:"" help:"Show one lock's holders, lease and waiters."`
	History locksHistoryCommand `cmd:"" help:"Show recent grants and how they ended, newest first."`
	Break   locksBreakCommand   `cmd:"" help:"Free a stuck lock, if it is still the grant with this token."`
	Watch   locksWatchCommand   `cmd:"" help:"Print grants and ends as they happen."`
}

type locksFlags struct {
	Database *int        `short:"n" placeholder:"N" help:"Database (default: 0 for a named lock, else all)."`
	JSON     bool        `name:"json" help:"Print JSON instead of a table."`
	Client   clientFlags `embed:"" group:"Connection"`
}

func (f locksFlags) database() int {
	if f.Database == nil {
		return 0
	}
	return *f.Database
}

// view connects for as long as use runs.
func (f locksFlags) view(ctx context.Context, use func(lockview.Client) error) error {
	conn, err := f.Client.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	selected := 0
	return use(func(database int, args ...string) (any, error) {
		if database != selected {
			if _, err := conn.Do("SELECT", database); err != nil {
				return nil, fmt.Errorf("database %d: %w", database, err)
			}
			selected = database
		}
		return conn.Do(args[0], redis.Args{}.AddFlat(args[1:])...)
	})
}

// lockName is a name as it is, or as the tables quote it, so that any bytes can be pasted back.
type lockName string

// Decode takes the argument itself: kong's own strings replace bytes that are not UTF-8.
func (n *lockName) Decode(ctx *kong.DecodeContext) error {
	token, err := ctx.Scan.PopValue("name")
	if err != nil {
		return err
	}
	name := token.String()
	if unquoted, err := strconv.Unquote(name); err == nil && strings.HasPrefix(name, `"`) {
		name = unquoted
	}
	*n = lockName(name)
	return nil
}

type locksListCommand struct {
	Match     string     `env:"-" placeholder:"PATTERN" help:"Only names that match a glob pattern, like 'order:*'."`
	Attention bool       `env:"-" help:"Only locks that are held long, have no lease, or are free yet queued."`
	Sort      string     `default:"held" enum:"name,kind,holders,waiters,held,lease" help:"Column to sort by: ${enum}."`
	Limit     uint32     `placeholder:"N" help:"Print only the first N (default: all)."`
	Flags     locksFlags `embed:""`
}

func (c *locksListCommand) Run(ctx context.Context, term terminal) error {
	order, err := lockview.OrderBy(c.Sort, false)
	if err != nil {
		return err
	}
	filter := lockview.Filter{Match: c.Match, Attention: c.Attention}
	if c.Flags.Database != nil {
		filter.Databases = []int{*c.Flags.Database}
	}
	ranking := lockview.Ranking{Order: order, Limit: int(c.Limit)}
	if err := c.Flags.view(ctx, func(view lockview.Client) error { return view.Each(ctx, filter, ranking.Add) }); err != nil {
		return err
	}
	first := ranking.First()
	if len(first) < ranking.Total {
		fmt.Fprintf(term.err, "The first %d of %d locks.\n", len(first), ranking.Total)
	}
	if c.Flags.JSON {
		return printJSON(term.out, first)
	}
	return printLocks(term.out, first)
}

type locksShowCommand struct {
	Name  lockName   `arg:"" help:"Name of the lock, as list prints it."`
	Flags locksFlags `embed:""`
}

func (c *locksShowCommand) Run(ctx context.Context, term terminal) error {
	name := string(c.Name)
	return c.Flags.view(ctx, func(view lockview.Client) error {
		details, err := view.Info(c.Flags.database(), name)
		switch {
		case err != nil:
			return err
		case details == nil:
			return fmt.Errorf("%s is not held in database %d: locks history says how its last grant ended", printable(name), c.Flags.database())
		case c.Flags.JSON:
			return printJSON(term.out, details)
		}
		return printDetails(term.out, details)
	})
}

type locksHistoryCommand struct {
	Name     *lockName  `arg:"" optional:"" help:"Name of a lock (default: all)."`
	Count    int        `default:"100" help:"How many events."`
	Abnormal bool       `env:"-" help:"Only ends other than a release."`
	Flags    locksFlags `embed:""`
}

func (c *locksHistoryCommand) Run(ctx context.Context, term terminal) error {
	query := lockview.HistoryQuery{Count: c.Count, Abnormal: c.Abnormal}
	if c.Name != nil {
		query.Lock = &lockview.ID{Database: c.Flags.database(), Name: string(*c.Name)}
	} else if c.Flags.Database != nil {
		return errors.New("--database needs a lock's name: without one the history covers all databases")
	}
	return c.Flags.view(ctx, func(view lockview.Client) error {
		events, err := view.History(query)
		switch {
		case err != nil:
			return err
		case c.Flags.JSON:
			return printJSON(term.out, events)
		}
		return printEvents(term.out, events)
	})
}

type locksBreakCommand struct {
	Name  lockName   `arg:"" help:"Name of the lock, as list prints it."`
	Token int64      `arg:"" help:"Token of the grant, from list or show."`
	Flags locksFlags `embed:""`
}

func (c *locksBreakCommand) Run(ctx context.Context, term terminal) error {
	name := string(c.Name)
	return c.Flags.view(ctx, func(view lockview.Client) error {
		broken, err := view.Break(c.Flags.database(), name, c.Token)
		switch {
		case err != nil:
			return err
		case !broken:
			return fmt.Errorf("nothing was broken: %s has no grant with token %d in database %d; see locks show", printable(name), c.Token, c.Flags.database())
		case c.Flags.JSON:
			return printJSON(term.out, map[string]bool{"broken": true})
		}
		_, err = fmt.Fprintf(term.out, "Broke %s. Its holder is not told, and may still be working.\n", printable(name))
		return err
	})
}

type locksWatchCommand struct {
	Match    string     `env:"-" placeholder:"PATTERN" help:"Only names that match a glob pattern, like 'order:*'."`
	Abnormal bool       `env:"-" help:"Only ends other than a release."`
	Flags    locksFlags `embed:""`
}

// Run fails when the connection is lost, rather than go on after a gap that nobody sees.
func (c *locksWatchCommand) Run(ctx context.Context, term terminal) error {
	conn, err := c.Flags.Client.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.Do("SUBSCRIBE", locks.EventsChannel); err != nil {
		return err
	}
	fmt.Fprintln(term.err, "Watching. Ctrl-C stops.")
	for {
		switch message := (redis.PubSubConn{Conn: conn}).ReceiveWithTimeout(0).(type) {
		case redis.Message:
			if err := c.print(term, message.Data); err != nil {
				return err
			}
		case error:
			if errors.Is(ctx.Err(), context.Canceled) {
				return nil
			}
			return fmt.Errorf("lost the node, and locks history has what came after: %w", message)
		}
	}
}

func (c *locksWatchCommand) print(term terminal, payload []byte) error {
	var e locks.Event
	if err := json.Unmarshal(payload, &e); err != nil || e.Event == "" {
		_, err = fmt.Fprintln(term.err, "Skipped a message that is no event: a client publishes on", locks.EventsChannel)
		return err
	}
	if name, err := hex.DecodeString(e.NameHex); err == nil && len(name) > 0 {
		e.Name = string(name)
	}
	switch {
	case c.Match != "" && !command.Match(c.Match, e.Name),
		c.Abnormal && (e.Cause == "" || e.Cause == "released"),
		c.Flags.Database != nil && e.Database != *c.Flags.Database:
		return nil
	case c.Flags.JSON:
		return printJSON(term.out, e)
	}
	return printEventLine(term.out, e)
}
