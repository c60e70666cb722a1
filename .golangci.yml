version: "2"

linters:
  default: standard
  disable:
    - govet # scripts/lint runs go vet itself
  enable:
    - errorlint
    - lll
    - misspell
    - nilerr
    - predeclared
    - revive
    - thelper
    - unconvert
    - unparam
  settings:
    lll:
      line-length: 120
      tab-width: 4
  exclusions:
    rules:
      # The interface Op documents its methods once for all operations.
      - path: internal/ops/
        linters: [revive]
        text: exported method \w+\.(Traits|Fit|Forward|Backward|Order|Lipschitz|Kinks) should

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
