package network

import (
	"fmt"
	"strings"
	"testing"

	"genbound/internal/expect"
)

// The time for each layer should not grow with the depth.
func BenchmarkDepth(b *testing.B) {
	for name, layer := range map[string]string{"dense": "fc:2", "residual": "res(conv:2:1,norm:1)"} {
		for _, depth := range []int{80, 320} {
			if name == "dense" {
				depth *= 3
			}
			spec := Spec{Layers: strings.Repeat(layer+",", depth) + "out", Channels: 1, Height: 2, Width: 2, Classes: 2}
			b.Run(fmt.Sprint(name, "/", depth), func(b *testing.B) {
				for b.Loop() {
					_, err := New(spec)
					expect.Success(b, err)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*depth), "µs/layer")
			})
		}
	}
}
