package expect

import (
	"math"
	"testing"
)

// recorder notes a failure instead of having one.
type recorder struct {
	testing.TB
	failed bool
}

func (r *recorder) Errorf(string, ...any) { r.failed = true }

func TestNear(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	for _, c := range []struct {
		got, want float64
		near      bool
	}{
		{1.05, 1, true}, {1.2, 1, false}, {0, 0, true}, {1e-300, 0, false},
		{inf, inf, true}, {1, inf, false}, {-inf, inf, false}, {inf, 1, false}, {nan, nan, false}, {1, nan, false},
		{nan, 1, false},
	} {
		r := &recorder{TB: t}
		if Near(r, "value", c.got, c.want, 0.1); r.failed == c.near {
			t.Errorf("%g is near %g: got %t", c.got, c.want, !r.failed)
		}
	}
}
