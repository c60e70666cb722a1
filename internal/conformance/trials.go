package conformance

import "genbound/internal/plan"

// Trial is a check on one variant of a device.
type Trial struct {
	Check
	Device plan.Device
}

// Extent says which checks each variant of a device gets.
type Extent string

// The extents.
const (
	Core  Extent = "core"  // the quick ones, which have a [Role]
	Usual Extent = "usual" // all for the first variant. The others get the quick checks, and take turns at the rest
	All   Extent = "all"
)

// Trials pairs the checks with a device. A GPU has variants, each held to one kind of kernel, of which the first is the
// plain one.
func Trials(device plan.Device, checks []Check, extent Extent) (trials []Trial) {
	var names []string
	gpu, hasVariants := device.(interface {
		Variants() []string
		Variant(name string) plan.Device
	})
	if hasVariants {
		names = gpu.Variants()
	}
	for i, check := range checks {
		if extent == Core && check.Role == Further {
			continue
		}
		if names == nil {
			trials = append(trials, Trial{check, device})
		}
		for v, name := range names {
			if own := check; extent == All || v == 0 || check.Role == ForAWay || extent == Usual &&
				v-1 == i%(len(names)-1) {
				own.Name += " (" + name + ")"
				trials = append(trials, Trial{own, gpu.Variant(name)})
			}
		}
	}
	return trials
}
