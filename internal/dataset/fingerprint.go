package dataset

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"slices"
)

func (s *Source) fingerprint() {
	hash := sha256.New()
	s.Train.digest(hash, s.Classes)
	if s.Test.Images != nil {
		s.Test.digest(hash, s.Classes)
	}
	if s.cells != nil {
		for _, words := range s.cells.words {
			_, _ = fmt.Fprintln(hash, len(words))
			for _, word := range words {
				_, _ = fmt.Fprintln(hash, len(word), word)
			}
		}
	}
	s.Fingerprint = hex.EncodeToString(hash.Sum(nil))
}

// digest writes the split as the fingerprint takes it in. Run folders record that, so it must never change.
func (s Split) digest(hash io.Writer, classes int) {
	shape := s.shape()
	_, _ = fmt.Fprintln(hash, len(s.Labels), shape.Channels, shape.Height, shape.Width)
	if s.isReal() {
		_, _ = io.WriteString(hash, "float32\n")
		for chunk := range slices.Chunk(s.Images.Float32s(), 1<<16) {
			_ = binary.Write(hash, binary.LittleEndian, chunk)
		}
	} else {
		_, _ = hash.Write(s.Images.Uint8s())
	}
	if classes > math.MaxUint8+1 {
		_ = binary.Write(hash, binary.LittleEndian, s.Labels)
		return
	}
	narrow := make([]uint8, len(s.Labels))
	for i, label := range s.Labels {
		narrow[i] = uint8(label)
	}
	_, _ = hash.Write(narrow)
}
