version: "2"

linters:
  default: standard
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

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
