version: "2"

run:
  timeout: 10m

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/lockserver/lockserver]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - reassign
    - revive
    - sloglint
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    gocognit:
      min-complexity: 35
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      # Whether a failed check ends the test is its author's choice.
      disable: [require-error]
    # Imports point down the table in docs/design.md. Tests may reach up to build their fixtures.
    depguard:
      rules:
        leaves:
          list-mode: lax
          files: ["**/resp/*.go", "**/store/*.go", "**/access/*.go", "!$test"]
          deny: &upward
            - pkg: github.com/lockserver/lockserver
              desc: imports point down the table in docs/design.md
        raftfsm:
          list-mode: lax
          files: ["**/raftfsm/*.go", "!$test"]
          allow: [github.com/lockserver/lockserver/store]
          deny: *upward
        luaengine:
          list-mode: lax
          files: ["**/luaengine/**", "!$test"]
          allow:
            - github.com/lockserver/lockserver/luaengine
            - github.com/lockserver/lockserver/resp
          deny: *upward
        locks:
          list-mode: lax
          files: ["**/locks/*.go", "!$test"]
          allow:
            - github.com/lockserver/lockserver/resp
            - github.com/lockserver/lockserver/store
          deny: *upward
        command:
          list-mode: lax
          files: ["**/command/**", "!$test"]
          allow:
            - github.com/lockserver/lockserver/command
            - github.com/lockserver/lockserver/locks
            - github.com/lockserver/lockserver/luaengine
            - github.com/lockserver/lockserver/resp
            - github.com/lockserver/lockserver/store
          deny: *upward
        cluster:
          list-mode: lax
          files: ["**/cluster/**", "!$test"]
          allow:
            - github.com/lockserver/lockserver/cluster
            - github.com/lockserver/lockserver/raftfsm
            - github.com/lockserver/lockserver/store
          deny: *upward
        console:
          list-mode: lax
          files: ["**/console/**", "!$test"]
          deny:
            - pkg: github.com/lockserver/lockserver/server
              desc: server wires the console in, not the reverse
        raft:
          list-mode: lax
          files: ["$all", "!**/cluster/**", "!**/raftfsm/**"]
          deny:
            - pkg: github.com/hashicorp/raft
              desc: only cluster and raftfsm know Raft's API
        lua:
          list-mode: lax
          files: ["$all", "!**/luaengine/**"]
          deny:
            - pkg: github.com/yuin/gopher-lua
              desc: only luaengine runs Lua
        sockets:
          list-mode: lax
          files: ["**/store/*.go", "**/locks/*.go", "**/command/*.go", "**/luaengine/*.go", "!$test"]
          deny:
            - pkg: net$
              desc: this package knows nothing of sockets
  exclusions:
    presets: [std-error-handling, common-false-positives]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
