package analysis

import (
	"fmt"

	"genbound/internal/stored"
)

// groupSeeds reads the settings of runs, and puts together those that may be averaged: they differ in nothing but
// their seeds and their length. Where a seed comes at several lengths, each length is a group.
func (l loader) groupSeeds(folders []string) (groups [][]*stored.Saved, err error) {
	var runs []*stored.Saved
	for _, folder := range folders {
		if run, err := stored.Read(folder); err == nil {
			runs = append(runs, run)
		} else if err = l.skip(err); err != nil {
			return nil, err
		}
	}
	experiment := func(run *stored.Saved) any { return run.Inputs() + run.Settings.Experiment().String() }
	for _, group := range partition(runs, experiment) {
		parts := [][]*stored.Saved{group}
		if sameSeeds(group) != nil {
			parts = partition(group, func(h *stored.Saved) any { return h.Settings.Steps })
		}
		for _, part := range parts {
			if same := sameSeeds(part); same != nil {
				return nil, fmt.Errorf("%s and %s have the same settings and seeds, and would count twice; give "+
					"only one", same[0].Path, same[1].Path)
			}
		}
		groups = append(groups, parts...)
	}
	return groups, nil
}

// sameSeeds returns some runs with the same seeds, if there are any.
func sameSeeds(runs []*stored.Saved) []*stored.Saved {
	for _, part := range partition(runs, func(h *stored.Saved) any {
		return [3]int64{h.Settings.Seed,
			h.Settings.DataSeed, h.Settings.InitSeed}
	}) {
		if len(part) > 1 {
			return part
		}
	}
	return nil
}

// partition keeps the order in which keys first come.
func partition(runs []*stored.Saved, key func(*stored.Saved) any) (parts [][]*stored.Saved) {
	places := map[any]int{}
	for _, run := range runs {
		k := key(run)
		if _, known := places[k]; !known {
			places[k], parts = len(parts), append(parts, nil)
		}
		parts[places[k]] = append(parts[places[k]], run)
	}
	return parts
}
