package config

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"
)

// Interval is a number of steps or a time. One of the two is 0.
type Interval struct {
	Steps int64
	Time  time.Duration
}

// slurmTime is [DAYS-]HOURS:MINUTES:SECONDS. Slurm's shorter forms are too easily misread.
var slurmTime = regexp.MustCompile(`^(?:(\d{1,4})-)?(\d{1,5}):(\d\d):(\d\d)$`)

// ParseTime reads a length of time. Its error completes "--flag …".
func ParseTime(text string) (time.Duration, error) {
	if parts := slurmTime.FindStringSubmatch(text); parts != nil {
		days, _ := strconv.Atoi(parts[1])
		text = fmt.Sprintf("%dh%sh%sm%ss", 24*days, parts[2], parts[3], parts[4])
	}
	length, err := time.ParseDuration(text)
	if err != nil || length <= 0 {
		return 0, errors.New("must be a time with its unit, such as 90s, 3h50m or 03:50:00")
	}
	return length, nil
}

func duration(target *time.Duration) Field {
	return Field{
		Parse: func(text string) (err error) { *target, err = ParseTime(text); return err },
		Value: func() any { return target.String() },
	}
}

func interval(target *Interval) Field {
	steps, length := Whole(&target.Steps, 1, MaxCount), duration(&target.Time)
	return Field{
		Parse: func(text string) error {
			if steps.Parse(text) != nil && length.Parse(text) != nil {
				return errors.New("must be a number of steps, or a time such as 90s or 10m")
			}
			return nil
		},
		Value: func() any {
			if target.Steps > 0 {
				return steps.Value()
			}
			return length.Value()
		},
	}
}

// Deadline is when a command that started at the given time must stop, or zero without a limit.
func (c *Common) Deadline(started time.Time) time.Time {
	if c.TimeLimit == 0 {
		return time.Time{}
	}
	return started.Add(c.TimeLimit)
}
