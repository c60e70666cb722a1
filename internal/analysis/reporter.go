package analysis

import "genbound/internal/stored"

// reporter is what reports and tables of bounds do with the runs of one command.
type reporter struct {
	read    func(l loader, groups [][]*stored.Saved) ([]*experiment, error)
	tables  func(*Report)
	panels  func(plotting) []paperPanel
	subject string            // of the panels, for their caption
	symbols map[string]string // of settings, where its paper has its own
	// hasBounds is for a command with bounds on the expected gap, which are averaged inside their roots.
	hasBounds bool
	// claimsNothing says why `genbound bound` has no table for its runs. It is empty if there is one.
	claimsNothing string
}

// reporters has an entry for each command. The file that reads a command's log adds it.
var reporters = map[string]reporter{}
