package plan

import "time"

// Profile is the time that each of a script's calls has taken, over all steps so far.
type Profile struct {
	Calls []Call
	Times []time.Duration
	Steps int
}

// Start readies a profile, if there is one, for the given calls.
func (p *Profile) Start(calls []Call) {
	if p != nil {
		p.Calls, p.Times = calls, make([]time.Duration, len(calls))
	}
}
