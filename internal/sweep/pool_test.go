package sweep

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"genbound/cpu"
	"genbound/internal/config"
	"genbound/internal/expect"
	"genbound/internal/plan"
)

// failing is a device on which no run can be loaded.
type failing struct {
	plan.Device
	err error
}

func (f failing) Load(*plan.Plan, int) (plan.Engine, error) { return nil, f.err }

// cramped is a device with room for two runs, which keep it until a third has been refused.
type cramped struct {
	plan.Device
	inUse   atomic.Int32
	refused chan struct{}
	once    sync.Once
}

type crampedEngine struct {
	plan.Engine
	device *cramped
}

func (c *cramped) Load(p *plan.Plan, chunk int) (plan.Engine, error) {
	if c.inUse.Load() == 2 {
		c.once.Do(func() { close(c.refused) })
		return nil, plan.ErrMemory
	}
	c.inUse.Add(1)
	engine, err := plan.Load(c.Device, p, chunk)
	return crampedEngine{engine, c}, err
}

func (e crampedEngine) Close() error {
	<-e.device.refused
	e.device.inUse.Add(-1)
	return e.Engine.Close()
}

func smallRuns(t *testing.T) []*Run {
	t.Helper()
	file, err := Load("demo")
	expect.Success(t, err)
	file.Override(config.Values{"model": "pool:7", "n": "20", "batch": "5", "steps": "2", "corrupt": "0",
		"out": t.TempDir()})
	file.Seeds = 6
	s, err := file.Expand()
	expect.Success(t, err)
	expect.Success(t, s.Check(nil))
	return s.Runs
}

func trainOn(t *testing.T, devices ...plan.Device) string {
	t.Helper()
	var pool Pool
	for _, device := range devices {
		pool.places = append(pool.places, &place{device: device, limit: 4})
	}
	var log strings.Builder
	expect.Success(t, pool.Train(t.Context(), smallRuns(t), "test", time.Time{}, &log))
	return log.String()
}

func TestRunsLeaveADeviceThatFailsThem(t *testing.T) {
	processor, err := cpu.New(1)
	expect.Success(t, err)
	for _, cause := range []error{plan.ErrMemory, plan.ErrDevice} {
		broken := failing{processor, fmt.Errorf("%w: on the first card", cause)}
		log := trainOn(t, broken, processor)
		expect.Contains(t, log, "moves to another GPU", "on the first card")
		expect.Equal(t, "finished runs", strings.Count(log, ": finished;"), 6)
		expect.Equal(t, "failed runs, where no device serves", strings.Count(trainOn(t, broken, broken), "FAILED"), 6)
	}
}

func TestRunsThatDoNotFitBesideOthersWait(t *testing.T) {
	processor, err := cpu.New(1)
	expect.Success(t, err)
	log := trainOn(t, &cramped{Device: processor, refused: make(chan struct{})})
	expect.Equal(t, "finished runs", strings.Count(log, ": finished;"), 6)
}

func TestSharingKeepsWithinTheHostsMemory(t *testing.T) {
	// 1,020 images of 784 pixels take 3.2 MB, and the runs get a quarter of the memory.
	expect.Equal(t, "runs in 40 MB", fitOnHost(smallRuns(t), 40_000_000), 3)
}
