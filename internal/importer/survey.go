package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gomodule/redigo/redis"

	"github.com/lockserver/lockserver/command"
)

// Survey is what a Redis server says of itself.
type Survey struct {
	// Databases are those that hold keys, in order.
	Databases []Database
	// Unsupported are the commands that it has served and lockserver refuses, most used first.
	Unsupported []CommandUse
	// Sharded is true for a node of Redis Cluster, which has only its share of the keys.
	Sharded bool
	// Writes counts changes. A save to disk resets it.
	Writes int64
}

// Database is one database of the source.
type Database struct {
	Number       int
	Keys         int64
	HasFieldTTLs bool
}

// CommandUse is how often a command was called.
type CommandUse struct {
	Name  string
	Calls int64
}

// Inspect reads the source's INFO.
func Inspect(source redis.Conn) (Survey, error) {
	info, err := redis.String(source.Do("INFO", "all"))
	if err != nil {
		return Survey{}, fromSource(err)
	}
	var s Survey
	for line := range strings.Lines(info) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		var number int
		if _, err := fmt.Sscanf(name, "db%d", &number); err == nil && name == "db"+strconv.Itoa(number) {
			s.Databases = append(s.Databases, Database{number, field(value, "keys"), field(value, "subexpiry") > 0})
		}
		if used, ok := strings.CutPrefix(name, "cmdstat_"); ok && !supported(used) && field(value, "calls") > 0 {
			s.Unsupported = append(s.Unsupported, CommandUse{used, field(value, "calls")})
		}
		switch name {
		case "cluster_enabled":
			s.Sharded = value == "1"
		case "rdb_changes_since_last_save":
			s.Writes, _ = strconv.ParseInt(value, 10, 64)
		case "redis_mode":
			if value == "sentinel" {
				return Survey{}, errors.New("the source is a Sentinel: give the address of its master")
			}
		}
	}
	slices.SortFunc(s.Unsupported, func(a, b CommandUse) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Name, b.Name))
	})
	return s, nil
}

func supported(name string) bool { return command.Lookup(name) != nil }

// field returns a number from a list such as "keys=3,expires=1", or zero.
func field(list, name string) int64 {
	for pair := range strings.SplitSeq(list, ",") {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			n, _ := strconv.ParseInt(value, 10, 64)
			return n
		}
	}
	return 0
}
