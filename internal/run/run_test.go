package run

import (
	"testing"

	"genbound/internal/expect"
	"genbound/internal/store"
)

func TestEarlierSegmentsEndWhereTheRunGoesOn(t *testing.T) {
	for step, want := range map[int64][]store.Segment{
		5:  {{ToStep: 5}, {FromStep: 5, ToStep: 5}},
		25: {{ToStep: 10}, {FromStep: 10, ToStep: 25}}, // its checkpoint is later than its summary
	} {
		expect.Equal(t, "segments", segmentsUpTo(step, []store.Segment{{ToStep: 10}, {FromStep: 10, ToStep: 20}}), want)
	}
}
