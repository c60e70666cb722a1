package boundtable

import (
	"fmt"

	"genbound/bounds"
	"genbound/internal/runfolder"
)

// ForRuns makes a table for each experiment among the runs, at the last step where all its seeds were
// evaluated. A path is a run's folder, or a folder of them.
func ForRuns(paths []string, given bounds.Constants) (tables []*Table, err error) {
	folders, err := runfolder.Find(paths)
	if err != nil {
		return nil, err
	}
	groups, err := runfolder.Experiments(folders, nil)
	if err != nil {
		return nil, err
	}
	for _, group := range groups {
		table, err := lastTable(group, given)
		if err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	if unused := given.Unused(); len(unused) > 0 {
		return nil, fmt.Errorf("--%s enters no bound of these runs; drop it, or give constants without run folders",
			unused[0])
	}
	return tables, nil
}

func lastTable(group []*runfolder.Header, given bounds.Constants) (table *Table, err error) {
	runs := make([]*runfolder.Record, len(group))
	for i, header := range group {
		if runs[i], err = runfolder.Read(header.Path); err != nil {
			return nil, err
		}
		runs[i].Rows = nil // no bound needs them
	}
	steps := commonSteps(runs)
	tables, err := tablesAt(runs, given, steps[max(0, len(steps)-1):])
	if err != nil {
		return nil, err
	}
	table = tables[0]
	for _, run := range runs {
		if last := run.Points[len(run.Points)-1].Step; run.Summary.Status != runfolder.Finished || last != *table.Step {
			table.Notes = append(table.Notes, fmt.Sprintf("%q has the status %s, and was last evaluated at step %d", run.Path, run.Summary.Status, last))
		}
	}
	return table, nil
}
