package dataset

import "fmt"

// Shape is how one example's values are arranged. A row of a table is one channel, one pixel high.
type Shape struct {
	Channels int `json:"channels"`
	Height   int `json:"height"`
	Width    int `json:"width"`
}

// Size is the number of values.
func (s Shape) Size() int { return s.Channels * s.Height * s.Width }

// Positions is the number of pixels.
func (s Shape) Positions() int { return s.Height * s.Width }

func (s Shape) String() string { return fmt.Sprintf("%d×%d×%d", s.Channels, s.Height, s.Width) }
