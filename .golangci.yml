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
