package run

import (
	"fmt"
	"slices"
	"strings"

	"genbound/internal/ops"
)

// training says what trains, and where that is not what the user's module would do.
func (s *Spec) training() string {
	isFile, nodes := s.Settings.ModelIsFile(), s.whole.Graph().Nodes
	weights := fmt.Sprint(s.Model.Plan().Size, " weights")
	switch {
	case s.Frozen > 0:
		weights += fmt.Sprintf(" train, and %d are frozen", s.Frozen)
	case isFile:
		weights += " train, and none is frozen (ONNX does not keep requires_grad; see --freeze)"
	}
	parts := []string{weights}
	say := func(isSo bool, format string, args ...any) {
		if isSo {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	say(s.Settings.NewHead, "the last layer is new")
	say(s.Model.Plan().HasDropout(), "with dropout")
	say(s.lostDropout, "its dropout is left out, as genbound %s has none", s.Settings.Name())
	say(isFile && !s.Model.Plan().HasDropout() && !s.lostDropout, "no dropout (an export in eval mode loses any)")
	say(slices.ContainsFunc(nodes, ops.Is[ops.BatchNorm]), "BatchNorm has fixed statistics, as in eval mode")
	say(s.losses.Folded > 0, "the exporter has folded BatchNorm into %d of the layers, whose weights are no longer "+
		"the module's", s.losses.Folded)
	say(s.losses.Constants != nil, "%.200s stay constant", fmt.Sprintf("%q", s.losses.Constants))
	return strings.Join(parts, "; ")
}

// abridged leaves out the middle of a long layer list.
func abridged(layers string) string {
	const atEachEnd = 3
	items := strings.Split(layers, ",")
	if len(layers) <= 300 || len(items) <= 3*atEachEnd {
		return fmt.Sprintf("%.600s", layers)
	}
	return fmt.Sprintf("%.200s,…,%.200s", strings.Join(items[:atEachEnd], ","),
		strings.Join(items[len(items)-atEachEnd:], ","))
}
