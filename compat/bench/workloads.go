package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// workload is a row of the wide table. $key in an argument stands for the client's own key.
type workload struct {
	name        string
	setUp, step []exchange
	pipelined   bool // a step's commands leave in one write
}

// exchange is a command, and how its reply must start.
type exchange struct {
	args []string
	want string
}

func ask(command, want string, more ...string) exchange {
	return exchange{append(strings.Fields(command), more...), want}
}

func eval(source, want string, args ...string) exchange {
	return exchange{append([]string{"EVAL", source, "1", "$key"}, args...), want}
}

func all(exchanges ...exchange) []exchange { return exchanges }

func arrayOf(n int) string { return fmt.Sprintf("*%d\r\n", n) }

// numbers lists 0 to n-1, each repeated.
func numbers(n, repeat int) (words []string) {
	for i := range n {
		words = append(words, slices.Repeat([]string{strconv.Itoa(i)}, repeat)...)
	}
	return words
}

func workloads() []workload {
	small, large := strings.Repeat("v", 32), strings.Repeat("v", 64<<10)
	document := "[" + strings.Repeat(`{"id":12345,"tags":["a","b"],"name":"a bottle"},`, 99) + "1]"
	thousand := func(command string, repeat int) []exchange {
		return all(ask(command+" $key", integer(1000), numbers(1000, repeat)...))
	}
	owner := newOwner()
	held := all(ask("EVALSHA "+acquireScript.sha+" 1 $key", replyNull, longLeaseMs, owner))
	return []workload{
		{name: "SET, 32 bytes", step: all(ask("SET $key", replyOK, small))},
		{name: "GET, 32 bytes", setUp: all(ask("SET $key", replyOK, small)), step: all(ask("GET $key", bulk(small)))},
		{name: "SET, 64 KiB", step: all(ask("SET $key", replyOK, large))},
		{name: "GET, 64 KiB", setUp: all(ask("SET $key", replyOK, large)), step: all(ask("GET $key", bulk(large)))},
		{name: "SET NX PX, DEL", step: all(ask("SET $key me NX PX 30000", replyOK), ask("DEL $key", replyOne))},
		{name: "PEXPIRE, PERSIST", setUp: all(ask("SET $key v", replyOK)), step: all(ask("PEXPIRE $key 30000", replyOne), ask("PERSIST $key", replyOne))},
		{name: "HSET, HDEL", step: all(ask("HSET $key f v", replyOne), ask("HDEL $key f", replyOne))},
		{name: "RPUSH, LPOP", step: all(ask("RPUSH $key v", replyOne), ask("LPOP $key", bulk("v")))},
		{name: "SADD, SREM", step: all(ask("SADD $key m", replyOne), ask("SREM $key m", replyOne))},
		{name: "ZADD, ZREM", step: all(ask("ZADD $key 1 m", replyOne), ask("ZREM $key m", replyOne))},
		{name: "HGETALL of 1,000", setUp: thousand("HSET", 2), step: all(ask("HGETALL $key", arrayOf(2000)))},
		{name: "SINTER of 1,000", setUp: thousand("SADD", 1), step: all(ask("SINTER $key $key", arrayOf(1000)))},
		{name: "SORT of 1,000", setUp: thousand("RPUSH", 1), step: all(ask("SORT $key DESC LIMIT 0 10", arrayOf(10)+bulk("999")))},
		{name: "a pipeline of 100 INCR", pipelined: true, step: slices.Repeat(all(ask("INCR $key", ":")), 100)},
		{name: "MULTI of 10 INCR", pipelined: true, step: slices.Concat(
			all(ask("MULTI", replyOK)), slices.Repeat(all(ask("INCR $key", "+QUEUED")), 10), all(ask("EXEC", arrayOf(10))))},
		{name: "EVAL, 100 calls", step: all(eval("for i = 1, 100 do redis.call('hset', KEYS[1], i, i) end return redis.call('del', KEYS[1])", replyOne))},
		{name: "EVAL, a loop of 10,000", step: all(eval("local n = 0 for i = 1, 10000 do n = n + i % 7 end return n", integer(29998)))},
		{name: "EVAL, cjson of 5 KB", step: all(eval("return #cjson.encode(cjson.decode(ARGV[1]))", integer(len(document)), document))},
		{name: "LOCK INFO", setUp: held, step: all(ask("LOCK INFO $key", "*"))},
		{name: "LOCK TOKEN", setUp: held, step: all(ask("LOCK TOKEN $key", ":", owner))},
		{name: "LOCK LIST, 10 a page", setUp: held, step: all(ask("LOCK LIST COUNT 10", arrayOf(2)))},
		{name: "LOCK HISTORY, 10 events", setUp: held, step: all(ask("LOCK HISTORY COUNT 10", arrayOf(10)))},
	}
}

// largeWorkloads use the collections of fillCollections.
func largeWorkloads(size int) []workload {
	middle, of := strconv.Itoa(size/2), " among "+count(float64(size))
	return []workload{
		{name: "HSET, HDEL" + of, step: all(ask("HSET hash $key v", replyOne), ask("HDEL hash $key", replyOne))},
		{name: "HSCAN, 100 a page" + of, step: all(ask("HSCAN hash 0 COUNT 100", arrayOf(2)))},
		{name: "LINDEX of the middle" + of, step: all(ask("LINDEX list", bulk(middle), middle))},
		{name: "RPUSH, LPOP" + of, step: all(ask("RPUSH list v", ":"), ask("LPOP list", "$"))},
		{name: "ZADD, ZREM" + of, step: all(ask("ZADD zset "+middle+" $key", replyOne), ask("ZREM zset $key", replyOne))},
		{name: "ZRANGEBYSCORE, 100" + of, step: all(ask("ZRANGEBYSCORE zset "+middle+" +inf LIMIT 0 100", arrayOf(100)+bulk(middle)))},
	}
}
