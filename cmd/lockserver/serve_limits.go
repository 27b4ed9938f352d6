package main

import (
	"fmt"

	"github.com/lockserver/lockserver/server"
)

type limitFlags struct {
	MaxMemory          *byteSize `placeholder:"SIZE" help:"Stored data; nothing is evicted. 0 is no limit (default: a quarter of the cgroup's or machine's memory)."`
	MaxConnections     uint32    `default:"${connections}" help:"Open client connections."`
	MaxRequestSize     byteSize  `default:"${request_bytes}" help:"One command as it is sent."`
	MaxOutputSize      byteSize  `default:"${output_bytes}" help:"Output that waits for one slow subscriber."`
	MaxTransactionSize byteSize  `default:"${transaction_bytes}" help:"Commands that one connection queues in MULTI."`
	MaxScriptSize      byteSize  `default:"${script_bytes}" help:"Source of one script."`
	MaxScriptWork      uint32    `default:"${script_work}" help:"Work of one script, in counted steps."`
	MaxScriptMemory    byteSize  `default:"${script_memory_bytes}" help:"Memory that one script allocates."`
	MaxScriptDepth     uint16    `default:"${script_depth}" help:"Nesting in one script."`
	MaxScriptCache     byteSize  `default:"${script_cache_bytes}" help:"Sources of all cached scripts."`
}

func (f limitFlags) apply(limits *server.Limits) error {
	*limits = server.Limits{
		Connections:       int(f.MaxConnections),
		RequestBytes:      int(f.MaxRequestSize),
		OutputBytes:       int(f.MaxOutputSize),
		TransactionBytes:  int(f.MaxTransactionSize),
		ScriptSourceBytes: int(f.MaxScriptSize),
		ScriptWork:        int(f.MaxScriptWork),
		ScriptMemoryBytes: int(f.MaxScriptMemory),
		ScriptDepth:       int(f.MaxScriptDepth),
		ScriptCacheBytes:  int(f.MaxScriptCache),
	}
	if f.MaxMemory != nil {
		limits.MemoryBytes = int64(*f.MaxMemory)
		return nil
	}
	available, err := availableMemory()
	if err != nil {
		return fmt.Errorf("cannot find how much memory there is (%w): set --max-memory", err)
	}
	limits.MemoryBytes = int64(available / dataShare)
	return nil
}
