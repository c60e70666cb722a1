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

// Operations is the multiplications and additions that a layer needs for one example: forward, and for
// each of its two gradients. These take in only the winners of a convolution's pool.
func (l *Layer) Operations() (forward, backward float64) {
	if !l.IsProduct() {
		return 0, 0
	}
	backward = 2 * float64(l.Out.Size()) * float64(l.FanIn())
	if l.Kind == Conv {
		return 2 * float64(l.Responses().Size()) * float64(l.FanIn()), backward
	}
	return backward, backward
}
