package locks_test

// These scripts take the keys and arguments that Redisson's do, and leave the same data.

const (
	leaseMs = "30000"

	enter = `
		local lock, lease, owner = KEYS[1], ARGV[1], ARGV[2]
		local function enter()
			redis.call('hincrby', lock, owner, 1)
			redis.call('pexpire', lock, lease)
		end
		local mine = redis.call('hexists', lock, owner) == 1
		local free = redis.call('exists', lock) == 0
	`
	lockScript = enter + `
		if not (free or mine) then return redis.call('pttl', lock) end
		enter()`
	fencedScript = enter + `
		if not (free or mine) then return {redis.call('pttl', lock), -1} end
		local number = redis.call('incr', KEYS[2])
		enter()
		return {-1, number}`
	fairScript = enter + `
		local head = redis.call('lindex', KEYS[2], 0)
		if free and (not head or head == owner) then
			redis.call('lpop', KEYS[2])
			return enter()
		end
		if not redis.call('lpos', KEYS[2], owner) then redis.call('rpush', KEYS[2], owner) end
		return 1000`
	readScript = enter + `
		if free then redis.call('hset', lock, 'mode', 'read') end
		if redis.call('hget', lock, 'mode') == 'write' and redis.call('hexists', lock, owner .. ':write') == 0 then
			return redis.call('pttl', lock)
		end
		enter()
		redis.call('set', KEYS[2] .. ':1', 1, 'px', lease)`
	writeScript = enter + `
		if not (free or mine) then return redis.call('pttl', lock) end
		redis.call('hset', lock, 'mode', 'write')
		enter()`
	unlockScript = `
		local lock, owner = KEYS[1], ARGV[3]
		if redis.call('hexists', lock, owner) == 0 then return nil end
		if redis.call('hincrby', lock, owner, -1) > 0 then
			redis.call('pexpire', lock, ARGV[2])
			return 0
		end
		redis.call('del', lock)
		redis.call('publish', KEYS[2], ARGV[1])
		redis.call('set', KEYS[3], 1, 'px', 16000)
		return 1`
	renewScript = `
		if redis.call('hexists', KEYS[1], ARGV[2]) == 0 then return 0 end
		return redis.call('pexpire', KEYS[1], ARGV[1])`
	forceUnlockScript = `redis.call('publish', KEYS[2], ARGV[1]) return redis.call('del', KEYS[1])`
	setCounterScript  = `redis.call('set', KEYS[1], ARGV[1]) return redis.call('publish', KEYS[2], ARGV[1])`
	compareAndDelete  = `return redis.call('get', KEYS[1]) == ARGV[1] and redis.call('del', KEYS[1]) or 0`
)

func lockChannel(name string) string { return "redisson_lock__channel:{" + name + "}" }

func (c *client) lock(name string) (acquired bool) {
	return c.eval(lockScript, []string{name}, leaseMs, c.owner).isNull()
}

func (c *client) unlock(name string) {
	c.eval(unlockScript, []string{name, lockChannel(name), "redisson_unlock_latch:{" + name + "}:1"}, "0", leaseMs, c.owner)
}

func (c *client) fairLock(name string) (acquired bool) {
	return c.eval(fairScript, []string{name, "redisson_lock_queue:{" + name + "}"}, leaseMs, c.owner).isNull()
}

func (c *client) readLock(name string) (acquired bool) {
	return c.eval(readScript, []string{name, "{" + name + "}:" + c.owner + ":rwlock_timeout"}, leaseMs, c.owner).isNull()
}

func (c *client) writeLock(name string) (acquired bool) {
	return c.eval(writeScript, []string{name}, leaseMs, c.owner+":write").isNull()
}

func (c *client) setPermits(name, permits string) {
	c.eval(setCounterScript, []string{name, "redisson_sc:{" + name + "}"}, permits)
}

func (c *client) setLatch(name, count string) {
	c.eval(setCounterScript, []string{name, "redisson_countdownlatch__channel__{" + name + "}"}, count)
}
