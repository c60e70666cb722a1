package layerlist

import (
	"fmt"
	"strconv"

	"genbound/internal/ops"
)

// spelling is how one kind of item is written, and which operation it stands for.
type spelling struct {
	places  []string // the fields that go by their place
	options []string // the fields that go by their keys, in the order that they are printed in
	usage   string
	// op and describe go from an item to its operation and back. describe returns nil for another kind's operation.
	// Items that only steer the list have neither.
	op       func(Item) ops.Op
	describe func(ops.Op) fields
}

// wholeImage is the size of a mean pool that has one window.
const wholeImage = "all"

var spellings = map[string]spelling{
	"fc": {
		places: []string{"units"}, options: []string{"bias", "act", "name"},
		usage:    "fc:UNITS[:bias=false][:act=A]",
		op:       func(it Item) ops.Op { return ops.Dense{Units: it.whole("units"), Bias: it.isOn("bias")} },
		describe: describing(func(op ops.Dense) fields { return fieldsOf("units", op.Units, "bias", op.Bias) }),
	},
	"conv": {
		places: []string{"filters", "size"}, options: []string{"stride", "pad", "bias", "act", "name"},
		usage: "conv:FILTERS:SIZE[:stride=S][:pad=P][:bias=false][:act=A]",
		op: func(it Item) ops.Op {
			return ops.Conv{Filters: it.whole("filters"), Window: it.window(), Bias: it.isOn("bias")}
		},
		describe: describing(func(op ops.Conv) fields {
			return windowFields(op.Window, "filters", op.Filters, "bias", op.Bias)
		}),
	},
	"pool": {
		places: []string{"size"}, options: []string{"stride", "pad"},
		usage:    "pool:SIZE[:stride=S][:pad=P]",
		op:       func(it Item) ops.Op { return ops.MaxPool{Window: it.window()} },
		describe: describing(func(op ops.MaxPool) fields { return windowFields(op.Window) }),
	},
	"avgpool": {
		places: []string{"size"}, options: []string{"stride", "pad", "count-pad"},
		usage: "avgpool:SIZE[:stride=S][:pad=P][:count-pad=false], or avgpool:all",
		op: func(it Item) ops.Op {
			if it.get("size") == wholeImage {
				return ops.MeanPool{}
			}
			return ops.MeanPool{Window: it.window(), CountsPad: it.isOn("count-pad")}
		},
		describe: describing(func(op ops.MeanPool) fields {
			if op == (ops.MeanPool{}) {
				return fieldsOf("size", wholeImage)
			}
			return windowFields(op.Window, "count-pad", op.CountsPad)
		}),
	},
	"norm": {
		places: []string{"groups"}, options: []string{"eps", "affine", "bias", "act", "name"},
		usage:    "norm:GROUPS[:eps=E][:affine=false][:bias=false][:act=A]",
		op:       func(it Item) ops.Op { return ops.GroupNorm{Groups: it.whole("groups"), Norm: it.norm()} },
		describe: describing(func(op ops.GroupNorm) fields { return normFields(op.Norm, "groups", op.Groups) }),
	},
	"layernorm": {
		options:  []string{"eps", "affine", "bias", "flat", "act", "name"},
		usage:    "layernorm[:eps=E][:affine=false][:bias=false][:flat=true][:act=A]",
		op:       func(it Item) ops.Op { return ops.LayerNorm{Norm: it.norm(), Flat: it.isOn("flat")} },
		describe: describing(func(op ops.LayerNorm) fields { return normFields(op.Norm, "flat", op.Flat) }),
	},
	"act": {
		places: []string{"act"}, usage: "act:A",
		describe: describing(func(op ops.Activation) fields { return fieldsOf("act", op.Function) }),
	},
	"add":  {places: []string{"item"}, usage: "add:ITEM"},
	"from": {places: []string{"item"}, usage: "from:ITEM"},
	"out":  {options: []string{"bias", "name"}, usage: "out[:bias=false]"},
	"end":  {usage: "end"},
}

// defaults are the values of options that are left out. A pool's stride is its size.
var defaults = fields{
	"stride": "1", "pad": "0", "bias": "true", "affine": "true", "count-pad": "true", "eps": "1e-05", "act": "relu",
	"flat": "false",
}

// checks has a function for each field, which returns a value as it is printed, or says what it must be.
var checks = map[string]func(value string) (string, error){
	"units": wholeFrom(1, ops.MaxUnits), "filters": wholeFrom(1, ops.MaxUnits), "groups": wholeFrom(1, ops.MaxUnits),
	"size": wholeFrom(1, ops.MaxWindow), "stride": wholeFrom(1, ops.MaxWindow), "pad": wholeFrom(0, ops.MaxWindow),
	"item": wholeFrom(0, ops.MaxUnits),
	"bias": truth, "affine": truth, "count-pad": truth, "flat": truth,
	"eps": epsilon, "act": activation, "name": escapedName,
}

// describing lets a function for one type of operation take any.
func describing[Op ops.Op](describe func(Op) fields) func(ops.Op) fields {
	return func(op ops.Op) fields {
		if own, isOwn := op.(Op); isOwn {
			return describe(own)
		}
		return nil
	}
}

// fieldsOf takes keys and values in turn.
func fieldsOf(pairs ...any) fields {
	f := fields{}
	for i := 0; i < len(pairs); i += 2 {
		f[pairs[i].(string)] = fmt.Sprint(pairs[i+1])
	}
	return f
}

func (it Item) window() ops.Window {
	return ops.Window{Size: it.whole("size"), Stride: it.whole("stride"), Pad: it.whole("pad")}
}

func windowFields(w ops.Window, further ...any) fields {
	return fieldsOf(append(further, "size", w.Size, "stride", w.Stride, "pad", w.Pad)...)
}

func (it Item) norm() ops.Norm {
	epsilon, _ := strconv.ParseFloat(it.get("eps"), 64)
	return ops.Norm{Epsilon: epsilon, Scale: it.isOn("affine"), Shift: it.isOn("affine") && it.isOn("bias")}
}

func normFields(n ops.Norm, further ...any) fields {
	return fieldsOf(append(further, "eps", n.Epsilon, "affine", n.Scale, "bias", n.Shift || !n.Scale)...)
}
