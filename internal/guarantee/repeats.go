package guarantee

import (
	"fmt"
	"sync"

	"genbound/internal/config"
	"genbound/internal/dataset"
	"genbound/internal/store"
	"genbound/sgld"
)

// Loader gives a stored run's data.
type Loader func(*config.Saved) (*dataset.Source, error)

// NewLoader reads the data from where a run had it. It keeps the last set, which the next run is likely to share.
// Several goroutines may call it.
func NewLoader() Loader {
	var (
		turn     sync.Mutex
		location string
		reading  dataset.Reading
		source   *dataset.Source
		err      error
	)
	return func(run *config.Saved) (*dataset.Source, error) {
		turn.Lock()
		defer turn.Unlock()
		if run.Settings.Data != location || run.Reading() != reading {
			location, reading = run.Settings.Data, run.Reading()
			source, err = reading.Load(location)
		}
		return source, err
	}
}

// countRepeats counts those of a run that did not.
func countRepeats(run *config.Saved, load Loader) (*store.Repeats, error) {
	source, err := load(run)
	if err != nil || source.Fingerprint != run.Summary.Data.Fingerprint {
		return nil, fmt.Errorf("the run is older than the check for repeated examples, and its data is no longer in %q; "+
			"to check it, run `genbound train` with its --out and the --data where that is now", run.Settings.Data)
	}
	if source.Repeats.Training+source.Repeats.Shared == 0 {
		return &store.Repeats{}, nil
	}
	data, err := source.Prepare(run.Settings.Drawing())
	if err != nil {
		return nil, fmt.Errorf("its repeated examples cannot be counted: %w", err)
	}
	found, _ := sgld.FindRepeats(data.Train, data.Test, run.Settings.Train.Training(data))
	return (*store.Repeats)(&found), nil
}
