version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - durationcheck
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - testifylint
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        # A deferred rollback fails whenever the commit came first.
        - (*database/sql.Tx).Rollback
        - (github.com/jackc/pgx/v5.Tx).Rollback
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable:
        - float-compare # counters and gauges hold exact floats
        - require-error # a table's other cases should still run
  exclusions:
    presets:
      - std-error-handling
    rules:
      # Test helpers take parameters for clarity, even when all callers agree.
      - path: _test\.go
        linters: [unparam]

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
