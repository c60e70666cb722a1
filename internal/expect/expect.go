// Package expect holds the assertions that the tests share.
package expect

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
)

// Success stops the test on an error.
func Success(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Error wants an error whose message has every one of the parts.
func Error(tb testing.TB, err error, parts ...string) {
	tb.Helper()
	if err == nil {
		tb.Errorf("no error, want one with %q", parts)
		return
	}
	Contains(tb, err.Error(), parts...)
}

// Contains wants text to have every one of the parts.
func Contains(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("%q is missing from %.2000q", part, text)
		}
	}
}

// Equal wants deeply equal values.
func Equal[T any](tb testing.TB, name string, got, want T) {
	tb.Helper()
	if !reflect.DeepEqual(got, want) {
		tb.Errorf("%s: got %.300v, want %.300v", name, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// Near wants got within a relative tolerance of want. NaN is near nothing, and an infinity only itself.
func Near(tb testing.TB, name string, got, want, tolerance float64) {
	tb.Helper()
	if near := got == want || math.Abs(got-want) <= tolerance*math.Abs(want) && !math.IsInf(want, 0); !near {
		tb.Errorf("%s: got %g, want %g within %g", name, got, want, tolerance)
	}
}
