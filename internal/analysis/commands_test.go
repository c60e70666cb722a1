package analysis

import (
	"maps"
	"slices"
	"testing"

	_ "genbound/internal/commands"
	"genbound/internal/config"
	"genbound/internal/expect"
)

func TestEveryCommandHasAReporter(t *testing.T) {
	expect.Equal(t, "commands", slices.Sorted(maps.Keys(reporters)),
		slices.Sorted(slices.Values(config.CommandNames())))
}
