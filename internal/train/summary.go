package train

import (
	"fmt"
	"math"

	"genbound/bounds"
	"genbound/internal/guarantee"
	"genbound/internal/run"
	"genbound/internal/store"
)

// Report implements [run.Command].
func (*Command) Report(summary *store.Summary) (r run.Report) {
	r.AddAccuracies(summary.Last)
	r.AddCertificate(summary)
	if len(summary.Bounds) == 0 {
		return r
	}
	r.Lines = append(r.Lines, "least valid bound\t"+describeLeading(guarantee.Leading(summary.Bounds)))
	isExplained := map[string]bool{}
	for _, b := range summary.Bounds {
		if b.Value == nil {
			r.Remarks = append(r.Remarks, fmt.Sprintf("%s is left out: %s.", b.Name, b.Reason))
			continue
		}
		vacuous := "not vacuous"
		if b.Vacuous {
			vacuous = "vacuous"
		}
		r.Lines = append(r.Lines, fmt.Sprintf("%s\t%s\t%s; condition %s", b.Name, b.Short(), vacuous, b.Condition))
		if b.Reason != "" && !isExplained[b.Reason] {
			isExplained[b.Reason] = true
			r.Remarks = append(r.Remarks, fmt.Sprintf("%s: the condition is %s: %s.", b.Name, b.Condition, b.Reason))
		}
	}
	r.Closing = "The bounds are on the expected error. One run estimates them, and its own error may be larger."
	return r
}

func describeLeading(bound store.Bound) string {
	if bound.Condition != bounds.Holds {
		return "none\tno condition is known to hold"
	}
	if math.IsInf(float64(*bound.Value), 1) {
		return "none\tevery one is infinite"
	}
	return bound.Short() + "\t" + bound.Name
}
