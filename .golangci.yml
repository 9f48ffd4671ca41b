version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - protogetter
    - revive
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    gocognit:
      min-complexity: 32
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: lax
    # Unchecked Close, Remove and Print; every Close that ends a write is checked by hand.
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/troupe-mr/troupe]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
