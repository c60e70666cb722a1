package analysis

import (
	"fmt"

	"genbound/internal/config"
)

// groupSeeds reads the settings of runs, and puts together those that may be averaged: they differ in nothing but
// their seeds and their length. Where a seed comes at several lengths, each length is a group.
func (l loader) groupSeeds(folders []string) (groups [][]*config.Saved, err error) {
	var runs []*config.Saved
	for _, folder := range folders {
		if run, err := config.ReadSaved(folder); err == nil {
			runs = append(runs, run)
		} else if err = l.skip(err); err != nil {
			return nil, err
		}
	}
	for _, group := range partition(runs, func(h *config.Saved) any {
		return h.Settings.Experiment().String() +
			h.Summary.Data.Fingerprint + h.Summary.Model.Digest
	}) {
		parts := [][]*config.Saved{group}
		if sameSeeds(group) != nil {
			parts = partition(group, func(h *config.Saved) any { return h.Settings.Steps })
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
func sameSeeds(runs []*config.Saved) []*config.Saved {
	for _, part := range partition(runs, func(h *config.Saved) any {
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
func partition(runs []*config.Saved, key func(*config.Saved) any) (parts [][]*config.Saved) {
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
