package progress

import (
	"strings"
	"testing"
	"time"

	"genbound/internal/expect"
)

func TestALogGetsFewPlainLines(t *testing.T) {
	var log strings.Builder
	meter := New(&log, "step", 0, 1000)
	meter.lastLine = meter.started
	for step := range int64(200) {
		meter.now = func() time.Time { return meter.started.Add(time.Duration(step+1) * time.Second / 2) }
		meter.Update(step+1, "fine")
	}
	meter.Close()
	expect.Equal(t, "log", log.String(), "step 20/1000, 2 steps/s, 8m10s left, fine\n"+
		"step 60/1000, 2 steps/s, 7m50s left, fine\nstep 140/1000, 2 steps/s, 7m10s left, fine\n")
}

func TestAProgramGetsTheStartTheEndAndTenLinesASecond(t *testing.T) {
	t.Setenv("GENBOUND_PROGRESS", "json")
	var log strings.Builder
	meter := New(&log, "step", 2, 6)
	meter.lastLine = meter.started
	for step := int64(3); step <= 6; step++ {
		meter.now = func() time.Time { return meter.started.Add(time.Duration(step-2) * 40 * time.Millisecond) }
		meter.Update(step, "fine")
	}
	expect.Equal(t, "log", log.String(), `{"done":2,"figures":"","total":6,"unit":"step"}
{"done":5,"figures":"fine","total":6,"unit":"step"}
{"done":6,"figures":"fine","total":6,"unit":"step"}
`)
}
