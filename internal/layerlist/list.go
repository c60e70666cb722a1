// Package layerlist reads and writes models as text, such as conv:32:5,pool:2,fc:128.
//
// [Parse] reads a list, [List.Expand] turns it into a model's nodes, and [Describe] goes the other way. How each
// operation is written is an entry in spellings.go.
package layerlist

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MaxItems is the limit on a list's length.
const MaxItems = 1024

// List is a model's layers in order.
type List []Item

// Item is one entry of a list, such as conv:32:5:pad=2.
type Item struct {
	kind   string // a key of spellings, or "res"
	fields fields // those that were given
	body   List   // of a residual block
}

// fields are an item's values by their keys, each written in the one way that [checks] gives.
type fields map[string]string

// get is a field's value, or its default.
func (it Item) get(key string) string {
	if value, isGiven := it.fields[key]; isGiven {
		return value
	}
	return it.defaultOf(key)
}

func (it Item) defaultOf(key string) string {
	if key == "stride" && it.kind != "conv" {
		return it.get("size") // a pool's windows lie side by side
	}
	return defaults[key]
}

func (it Item) whole(key string) int {
	number, _ := strconv.Atoi(it.get(key))
	return number
}

func (it Item) real(key string) float64 {
	number, _ := strconv.ParseFloat(it.get(key), 64)
	return number
}

// refersBack tells an item that names an earlier one.
func (it Item) refersBack() bool { return slices.Contains(spellings[it.kind].places, "item") }

func (it Item) isOn(key string) bool { return it.get(key) == "true" }

func (it Item) takes(option string) bool { return slices.Contains(spellings[it.kind].options, option) }

func (it Item) isLast() bool { return it.kind == "out" || it.kind == "end" }

// String is the shortest text that parses to the item.
func (it Item) String() string {
	if it.kind == "res" {
		return "res(" + it.body.String() + ")"
	}
	return it.format(spellings[it.kind].options, nil)
}

// format writes those of the options that differ from their defaults, or are among always.
func (it Item) format(options, always []string) string {
	text := it.kind
	for _, key := range spellings[it.kind].places {
		text += ":" + it.get(key)
	}
	for _, key := range options {
		isMeant := it.takes(key) && it.get("size") != wholeImage
		if isMeant && (it.get(key) != it.defaultOf(key) || slices.Contains(always, key)) {
			text += fmt.Sprintf(":%s=%s", key, it.get(key))
		}
	}
	return text
}

// String is the shortest text that parses to the list.
func (l List) String() string { return l.join(Item.String) }

// Explicit is a longer text of a list from [Describe]. It is part of the digest that stored runs have of an ONNX model,
// so it may not change.
func (l List) Explicit() string {
	first := []string{"stride", "pad", "count-pad", "eps", "act", "affine", "name", "bias"}
	isFirst := func(key string) bool { return slices.Contains(first, key) }
	return l.join(func(it Item) string {
		rest := slices.DeleteFunc(slices.Clone(spellings[it.kind].options), isFirst)
		return it.format(slices.Concat(first, rest), []string{"stride", "pad", "act"})
	})
}

func (l List) join(format func(Item) string) string {
	var texts []string
	for _, it := range l {
		texts = append(texts, format(it))
	}
	return strings.Join(texts, ",")
}

// SlidesWindows tells a list that needs its input to be an image.
func (l List) SlidesWindows() bool {
	return slices.ContainsFunc(l, func(it Item) bool {
		return it.takes("stride") || it.kind == "pad" || it.body.SlidesWindows()
	})
}
