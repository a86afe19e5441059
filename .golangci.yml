version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    depguard:
      rules:
        scenarios-see-public-boundaries-only:
          files: ["**/e2e/tests/**"]
          deny:
            - pkg: tierloop/internal
              desc: scenarios see MAVLink, MSP2, HTTP and files, through the e2e packages
        the-placeholder-is-a-sut-like-any-other:
          files: ["$all", "!$test", "!**/internal/cli/**", "!**/internal/service/placeholder/**"]
          deny:
            - pkg: tierloop/internal/service/placeholder
              desc: the harness imports nothing of the SUT
        the-base-knows-nothing-of-the-product:
          files: ["**/internal/base/**", "**/internal/wire/**", "!$test"]
          list-mode: lax
          allow: [tierloop/internal/base, tierloop/internal/wire]
          deny:
            - pkg: tierloop
              desc: base and wire lie below everything else
        only-the-top-knows-scenarios:
          files: ["**/internal/{api,base,data,docker,evidence,service,sim,wire}/**", "!$test"]
          deny:
            - pkg: tierloop/e2e$
              desc: e2e is a client of these packages
        only-the-command-line-runs:
          files: ["**/internal/**", "!**/internal/{cli,run,test}/**", "!$test"]
          deny:
            - pkg: tierloop/internal/run
              desc: run is on top of the parts that it joins
            - pkg: tierloop/internal/cli
              desc: nothing is on top of the command line
            - pkg: tierloop/internal/test
              desc: that is for tests
        the-stack-knows-no-engine:
          files: ["**/internal/{service,sim}/**", "!$test"]
          deny:
            - pkg: tierloop/internal/docker
              desc: what runs inside the stack does not drive it
            - pkg: tierloop/internal/config$
              desc: it is handed what it needs
            - pkg: tierloop/internal/bench
              desc: it sees both tiers through the coordinator
        one-docker-client:
          files: ["$all", "!**/internal/docker/engine/**", "!**/ci/benchmarks/**"]
          deny:
            - pkg: github.com/docker/docker/client
              desc: use internal/docker/engine
  exclusions:
    rules:
      - linters: [errcheck]
        source: 'defer .*\.Close\(\)$'
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [tierloop]
