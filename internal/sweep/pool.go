package sweep

import (
	"errors"
	"io"
	"slices"
	"sync"

	"genbound/cpu"
	"genbound/internal/devices"
	"genbound/internal/hostmem"
	"genbound/internal/plan"
)

// RunsPerGPU is how many runs share a card by default. More gain little, and put off the first results.
const RunsPerGPU = 8

// Pool is the places where runs go on at once. They are threads of one process, since the kernels of
// several processes take turns on a GPU, and those of several streams overlap.
type Pool struct {
	Devices []plan.Device
	places  []*place
}

// place is a device with the runs on it. The pool's [tally] guards its counts.
type place struct {
	device  plan.Device
	limit   int
	started int // the runs on it
	loaded  int // those of them that hold its memory
	// loading lets one run at a time claim its memory, so that several do not each get a part and all fail.
	loading sync.Mutex
}

// NewPool opens the usable GPUs for auto or cuda, and else the one device named, each for perDevice runs or, for 0,
// the default number. Runs that share the CPU divide its threads, unless the settings give a number.
func NewPool(runs []*Run, perDevice int, log io.Writer) (*Pool, error) {
	settings := runs[0].Settings
	opened, err := devices.OpenAll(settings.Device, int(settings.Threads), settings.TF32, len(runs))
	if err != nil {
		return nil, err
	}
	opened.Announce(log)
	p, shares := &Pool{Devices: opened.Usable}, opened.Usable
	processor, isCPU := shares[0].(interface{ Threads() int })
	if perDevice == 0 && !isCPU {
		perDevice = min(RunsPerGPU, fitOnHost(runs, hostmem.Limit())/len(shares))
	}
	perDevice = max(1, min(perDevice, len(runs)))
	if isCPU && settings.Threads == 0 {
		share, err := cpu.New(max(1, processor.Threads()/perDevice))
		if err != nil {
			return nil, err
		}
		shares = []plan.Device{share}
	}
	for _, device := range shares {
		p.places = append(p.places, &place{device: device, limit: perDevice})
	}
	return p, nil
}

// fitOnHost is how many of the runs can go on at once in so much memory. Go's heap grows to twice what is in use,
// and as much again is left for the data as it was read and for the driver.
func fitOnHost(runs []*Run, bytes int64) int {
	var largest int64
	for _, r := range runs {
		largest = max(largest, r.spec.HostBytes())
	}
	return int(bytes / 4 / largest)
}

// attempt is a run that waits or is under way, with the places that have failed it.
type attempt struct {
	*Run
	failedOn []*place
}

// assign takes from the queue the first run that the emptiest place with room can try.
func (p *Pool) assign(queue *[]*attempt) (*attempt, *place) {
	for _, at := range slices.SortedStableFunc(slices.Values(p.places),
		func(a, b *place) int { return a.started - b.started }) {
		i := slices.IndexFunc(*queue, func(a *attempt) bool { return !slices.Contains(a.failedOn, at) })
		if i >= 0 && at.started < at.limit {
			a := (*queue)[i]
			*queue, at.started = slices.Delete(*queue, i, i+1), at.started+1
			return a, at
		}
	}
	return nil, nil
}

// retry decides whether a run that has left a place with an error should wait for another try. If our other
// runs had the memory, fewer share the place from now on. If the place itself is to blame, the run needs another.
func (p *Pool) retry(a *attempt, at *place, err error, shared bool) (again, elsewhere bool) {
	switch {
	case errors.Is(err, plan.ErrMemory) && shared:
		at.limit = max(1, min(at.limit-1, at.started))
		return true, false
	case errors.Is(err, plan.ErrMemory) || errors.Is(err, plan.ErrDevice):
		a.failedOn = append(a.failedOn, at)
		return len(a.failedOn) < len(p.places), true
	}
	return false, false
}
