package checkpoint

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"math"
	"slices"
	"testing"

	"genbound/internal/expect"
)

func example(t *testing.T) (Checkpoint, []byte) {
	t.Helper()
	c := Checkpoint{Version: Version, Settings: "lr = 0.1\n", Fingerprint: "ab", Log: Prefix{7, 9}, State: State{
		Step: 1 << 53, PendingSteps: 2, Condition: "violated", Reason: "2γL/σ > 0.1",
		Vectors: map[string][]float32{"weights": {1e-45, -3}}, Totals: map[string][]float64{"a_sum": {math.Inf(1)},
			"lr": {0.1}},
	}}
	content, err := c.Encode()
	expect.Success(t, err)
	return c, content
}

func TestItRoundTrips(t *testing.T) {
	want, content := example(t)
	got, err := Decode(content)
	expect.Success(t, err)
	expect.Equal(t, "checkpoint", *got, want)
}

func TestEveryCutAndFlippedBitIsCaught(t *testing.T) {
	_, content := example(t)
	for i := range content {
		flipped := slices.Clone(content)
		flipped[i] ^= 1 << (i % 8)
		for _, damaged := range [][]byte{content[:i], flipped} {
			if _, err := Decode(damaged); !errors.Is(err, ErrDamaged) {
				t.Fatalf("damage at byte %d gave %v", i, err)
			}
		}
	}
}

func TestALaterVersionIsNotTakenForDamage(t *testing.T) {
	_, content := example(t)
	later := bytes.Replace(content[:len(content)-sha256.Size], []byte(`version\":1`), []byte(`version\":2`), 1)
	digest := sha256.Sum256(later)
	_, err := Decode(append(later, digest[:]...))
	expect.Error(t, err, "whole, but not of format version 1")
}
