package guarantee

import (
	"errors"
	"fmt"
	"sync"

	"genbound/internal/dataset"
	"genbound/internal/store"
	"genbound/internal/stored"
)

// Loader gives a stored run's data.
type Loader func(*stored.Saved) (*dataset.Source, error)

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
	return func(run *stored.Saved) (*dataset.Source, error) {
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
func countRepeats(run *stored.Saved, load Loader) (*store.Repeats, error) {
	source, err := load(run)
	if err != nil || source.Fingerprint != run.Summary.Data.Fingerprint {
		return nil, fmt.Errorf("the run is older than the check for repeated examples, and its data is no longer in "+
			"%q; to check it, run `genbound train` with its --out and the --data where that is now", run.Settings.Data)
	}
	if source.Repeats.Training+source.Repeats.Shared == 0 {
		return &store.Repeats{}, nil
	}
	command, canCount := run.Settings.Command.(repeatCounter)
	if !canCount {
		return nil, errors.New("its summary has lost the count of its repeated examples")
	}
	found, err := command.CountRepeats(source)
	if err != nil {
		return nil, fmt.Errorf("its repeated examples cannot be counted: %w", err)
	}
	return &found, nil
}

// repeatCounter is a command that has runs which are older than the count.
type repeatCounter interface {
	CountRepeats(*dataset.Source) (store.Repeats, error)
}
