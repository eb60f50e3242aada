version: "2"
run:
  build-tags: [e2e, anywhere, lab, long, backup, compat, bench, soak, tally, model, allclouds, disable_grpc_modules]
  timeout: 15m
  allow-serial-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errchkjson
    - errorlint
    - exhaustive
    - forbidigo
    - funlen
    - gochecksumtype
    - gocyclo
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    # The layers, from the bottom up. cli and cmd may import anything.
    depguard:
      rules:
        sys:
          list-mode: lax
          files: ["**/internal/sys/**", "!$test"]
          deny: [{pkg: quorate.dev/quorate/, desc: "sys imports nothing else of ours"}]
          allow:
            - quorate.dev/quorate/internal/sys/
        # The cores do no I/O, and have no goroutines: only these parts of the standard library are theirs.
        core:
          list-mode: strict
          files: ["**/internal/core/**", "!**/internal/core/member/**", "!$test"]
          allow: [quorate.dev/quorate/internal/core/, github.com/agnivade/levenshtein, bytes, cmp, crypto/sha256, encoding, errors, fmt, iter, maps, math$, math/bits, net/netip, net/url, reflect, regexp, slices, sort, strconv, strings, time, unicode]
        # member also joins hosts with ports, and draws IDs for its callers.
        member:
          list-mode: strict
          files: ["**/internal/core/member/**", "!$test"]
          allow: [quorate.dev/quorate/internal/core/, net$, crypto/rand, bytes, cmp, crypto/sha256, encoding, errors, fmt, iter, maps, math$, math/bits, net/netip, net/url, reflect, regexp, slices, sort, strconv, strings, time, unicode]
        api:
          list-mode: lax
          files: ["**/api/v1alpha1/**", "!$test"]
          deny: [{pkg: quorate.dev/quorate/, desc: "api imports only core's parsers"}]
          allow:
            - quorate.dev/quorate/internal/core/release
            - quorate.dev/quorate/internal/core/window
        wire:
          list-mode: lax
          files: ["**/internal/wire/**", "!$test"]
          deny: [{pkg: quorate.dev/quorate/, desc: "wire imports only sys and core"}]
          allow:
            - quorate.dev/quorate/internal/sys/
            - quorate.dev/quorate/internal/core/
            - quorate.dev/quorate/internal/wire/
        etcd:
          list-mode: lax
          files: ["**/internal/etcd/**", "!$test"]
          deny: [{pkg: quorate.dev/quorate/, desc: "etcd imports only sys, core and wire"}]
          allow:
            - quorate.dev/quorate/internal/sys/
            - quorate.dev/quorate/internal/core/
            - quorate.dev/quorate/internal/wire/
            - quorate.dev/quorate/internal/etcd/
        backup:
          list-mode: lax
          files: ["**/internal/backup/**", "!$test"]
          deny: [{pkg: quorate.dev/quorate/, desc: "backup imports only sys, core, wire and etcd"}]
          allow:
            - quorate.dev/quorate/internal/sys/
            - quorate.dev/quorate/internal/core/
            - quorate.dev/quorate/internal/wire/
            - quorate.dev/quorate/internal/etcd/
            - quorate.dev/quorate/internal/backup/
        agent:
          list-mode: lax
          files: ["**/internal/agent/**", "!$test"]
          deny: [{pkg: quorate.dev/quorate/, desc: "agent imports only sys, core, wire, etcd and backup/job"}]
          allow:
            - quorate.dev/quorate/internal/sys/
            - quorate.dev/quorate/internal/core/
            - quorate.dev/quorate/internal/wire/
            - quorate.dev/quorate/internal/etcd/
            - quorate.dev/quorate/internal/backup/job
            - quorate.dev/quorate/internal/agent$
            - quorate.dev/quorate/internal/agent/
        control:
          list-mode: lax
          files: ["**/internal/control/**", "!$test"]
          deny: [{pkg: quorate.dev/quorate/, desc: "control imports only sys, core, wire and api"}]
          allow:
            - quorate.dev/quorate/internal/sys/
            - quorate.dev/quorate/internal/core/
            - quorate.dev/quorate/internal/wire/
            - quorate.dev/quorate/api/
            - quorate.dev/quorate/internal/control/
        coordinate:
          list-mode: lax
          files: ["**/internal/control/coordinate/**", "!$test"]
          deny: [{pkg: quorate.dev/quorate/, desc: "coordinate is linked into the agent, which must stay free of api"}]
          allow:
            - quorate.dev/quorate/internal/sys/
            - quorate.dev/quorate/internal/core/
            - quorate.dev/quorate/internal/wire/
            - quorate.dev/quorate/internal/control/coordinate
        kube:
          list-mode: lax
          files: ["**/internal/kube/**", "!$test"]
          deny: [{pkg: quorate.dev/quorate/, desc: "kube imports only control and what lies below it"}]
          allow:
            - quorate.dev/quorate/internal/sys/
            - quorate.dev/quorate/internal/core/
            - quorate.dev/quorate/internal/wire/
            - quorate.dev/quorate/internal/etcd/
            - quorate.dev/quorate/internal/backup/job
            - quorate.dev/quorate/api/
            - quorate.dev/quorate/internal/control/
            - quorate.dev/quorate/internal/kube/
        hosts:
          list-mode: lax
          files: ["**/internal/hosts/**", "!**/internal/hosts/node/**", "!$test"]
          deny: [{pkg: quorate.dev/quorate/, desc: "hosts imports only control and what lies below it; only hosts/node imports agent"}]
          allow:
            - quorate.dev/quorate/internal/sys/
            - quorate.dev/quorate/internal/core/
            - quorate.dev/quorate/internal/wire/
            - quorate.dev/quorate/internal/etcd/
            - quorate.dev/quorate/internal/backup/job
            - quorate.dev/quorate/api/
            - quorate.dev/quorate/internal/control/
            - quorate.dev/quorate/internal/hosts/
        node:
          list-mode: lax
          files: ["**/internal/hosts/node/**", "!$test"]
          deny: [{pkg: quorate.dev/quorate/, desc: "hosts/node imports only agent, control and what lies below them"}]
          allow:
            - quorate.dev/quorate/internal/sys/
            - quorate.dev/quorate/internal/core/
            - quorate.dev/quorate/internal/wire/
            - quorate.dev/quorate/internal/etcd/
            - quorate.dev/quorate/internal/backup/job
            - quorate.dev/quorate/api/
            - quorate.dev/quorate/internal/control/
            - quorate.dev/quorate/internal/hosts/
            - quorate.dev/quorate/internal/agent$
            - quorate.dev/quorate/internal/agent/
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTicker|NewTimer)$
          msg: a core has no clock; take the time as an input
        - pattern: ^net\.
          pkg: ^net$
          msg: a core does no I/O
    funlen:
      lines: 70
      statements: -1
    gochecksumtype:
      default-signifies-exhaustive: false
    gocyclo:
      min-complexity: 20
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: ^internal/core/}
      - {linters: [forbidigo], path: _test\.go$}
      - {linters: [forbidigo], text: net\.JoinHostPort}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
