package command

import (
	"strings"

	"github.com/lockserver/lockserver/resp"
)

// refusedFamily is a part of Redis that is out of scope. Its commands are not rows of the table.
type refusedFamily struct {
	what     string
	commands string
}

var refusedFamilies = []refusedFamily{
	{"streams", "xack xackdel xadd xautoclaim xclaim xdel xdelex xgroup xinfo xlen xpending xrange xread xreadgroup xrevrange xsetid xtrim"},
	{"geospatial indexes", "geoadd geodist geohash geopos georadius georadius_ro georadiusbymember georadiusbymember_ro geosearch geosearchstore"},
	{"HyperLogLog", "pfadd pfcount pfdebug pfmerge pfselftest"},
	{"bitmaps", "bitcount bitfield bitfield_ro bitop bitpos getbit setbit"},
	{"expiry of hash fields", "hexpire hexpireat hexpiretime hgetex hpersist hpexpire hpexpireat hpexpiretime hpttl hsetex httl"},
	{"modules", "module"},
	{"functions", "fcall fcall_ro function"},
	{"RDB payloads", "dump migrate restore"},
	{"Redis's persistence and replication", "bgrewriteaof bgsave failover lastsave psync replconf replicaof save slaveof sync"},
	{"Redis's debugging and process control", "debug latency monitor shutdown"},
	{"client-side caching", "client|caching client|getredir client|tracking client|trackinginfo"},
}

var refusedByName = func() map[string]string {
	byName := map[string]string{}
	for _, family := range refusedFamilies {
		for name := range strings.FieldsSeq(family.commands) {
			byName[name] = family.what
		}
	}
	return byName
}()

// refusal returns the error for a command, or "container|subcommand", that is out of scope.
func refusal(name string) (reply resp.Value, refused bool) {
	what := findFolded(refusedByName, name)
	if what == "" {
		return resp.Null, false
	}
	return resp.Errorf("ERR '%s' is not supported: lockserver does not have %s", strings.ToLower(name), what), true
}
