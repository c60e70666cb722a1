// Package progress shows how far a run or a download is: a bar on a terminal, occasional plain lines in a log, and
// lines of JSON for a program that sets GENBOUND_PROGRESS=json.
package progress

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// In a log, the wait between lines doubles from the first interval to the last.
const (
	firstInterval = 10 * time.Second
	lastInterval  = 5 * time.Minute
)

// redrawInterval is the least wait between two states of a bar, ours or another program's.
const redrawInterval = 100 * time.Millisecond

// Meter follows one piece of work.
type Meter struct {
	unit         string
	out          io.Writer
	first, total int64
	bar          *progressbar.ProgressBar // nil in a log
	isJSON       bool

	now               func() time.Time
	started, lastLine time.Time
	interval          time.Duration
}

// New starts a meter that counts a unit, such as "step", from first to total.
func New(out io.Writer, unit string, first, total int64) *Meter {
	m := &Meter{unit: unit, out: out, first: first, total: total, now: time.Now, interval: firstInterval}
	m.started, m.lastLine = time.Now(), time.Now()
	if m.isJSON = os.Getenv("GENBOUND_PROGRESS") == "json"; m.isJSON {
		m.writeJSON(first, "")
	} else if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && total > 0 {
		m.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(out), progressbar.OptionSetWidth(12), progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false), progressbar.OptionShowDescriptionAtLineEnd(),
			progressbar.OptionThrottle(redrawInterval), progressbar.OptionClearOnFinish())
	}
	return m
}

// Update records how many units are done. figures is a few words on the state of the work.
func (m *Meter) Update(step int64, figures string) {
	now := m.now()
	if m.isJSON {
		if step == m.total || now.Sub(m.lastLine) >= redrawInterval {
			m.writeJSON(step, figures)
			m.lastLine = now
		}
		return
	}
	if m.bar == nil && now.Sub(m.lastLine) < m.interval {
		return
	}
	rate := float64(step-m.first) / now.Sub(m.started).Seconds()
	left := time.Duration(min(float64(m.total-step)/rate, 1e9)) * time.Second
	speed := fmt.Sprintf("%.4g", rate)
	if rate >= 1e3 {
		speed = fmt.Sprintf("%.0f", rate)
	}
	state := strings.TrimSuffix(fmt.Sprintf("%s %ss/s, %v left, %s", speed, m.unit, left, figures), ", ")
	if m.bar != nil {
		m.bar.Describe(state)
		_ = m.bar.Set64(step)
		return
	}
	_, _ = fmt.Fprintf(m.out, "%s %d/%d, %s\n", m.unit, step, m.total, state)
	m.lastLine, m.interval = now, min(2*m.interval, lastInterval)
}

func (m *Meter) writeJSON(done int64, figures string) {
	line := map[string]any{"done": done, "total": m.total, "unit": m.unit, "figures": figures}
	_ = json.NewEncoder(m.out).Encode(line)
}

// Close removes the bar.
func (m *Meter) Close() {
	if m.bar != nil {
		_ = m.bar.Clear()
	}
}
