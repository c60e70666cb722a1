package layerlist

import (
	"fmt"
	"net/url"
	"strings"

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
		places: []string{"filters", "size"}, options: []string{"stride", "pad", "groups", "bias", "act", "name"},
		usage: "conv:FILTERS:SIZE[:stride=S][:pad=P][:groups=G][:bias=false][:act=A]",
		op: func(it Item) ops.Op {
			conv := ops.Conv{Filters: it.whole("filters"), Window: it.window(), Bias: it.isOn("bias")}
			if it.whole("groups") > 1 {
				return ops.GroupedConv{Conv: conv, Groups: it.whole("groups")}
			}
			return conv
		},
		describe: func(op ops.Op) fields {
			if conv, isPlain := op.(ops.Conv); isPlain {
				op = ops.GroupedConv{Conv: conv, Groups: 1}
			}
			return describing(func(op ops.GroupedConv) fields {
				return windowFields(op.Conv.Window, "filters", op.Conv.Filters, "groups", op.Groups, "bias",
					op.Conv.Bias)
			})(op)
		},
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
	"batchnorm": {
		options: []string{"eps", "affine", "bias", "flat", "act", "name"},
		usage:   "batchnorm[:eps=E][:affine=false][:flat=true][:act=A]",
		op: func(it Item) ops.Op {
			weight := append(it.paramNames(), "")[0]
			return ops.BatchNorm{Norm: it.norm(), Flat: it.isOn("flat"), Name: strings.TrimSuffix(weight, ".weight")}
		},
		describe: describing(func(op ops.BatchNorm) fields {
			return normFields(op.Norm, "flat", op.Flat, "name", url.QueryEscape(op.Name))
		}),
	},
	"affine": {
		places: []string{"dims"}, options: []string{"scale", "bias", "act", "name"},
		usage: "affine:DIMS[:scale=false][:bias=false][:act=A]",
		op: func(it Item) ops.Op {
			dims, _ := parseDims(it.get("dims"))
			return ops.Affine{Dims: dims, Scale: it.isOn("scale"), Shift: it.isOn("bias")}
		},
		describe: describing(func(op ops.Affine) fields {
			return fieldsOf("dims", spellDims(op.Dims), "scale", op.Scale, "bias", op.Shift)
		}),
	},
	"constant": {
		options: []string{"times", "plus"}, usage: "constant[:times=A/B/…][:plus=A/B/…]",
		op: func(it Item) ops.Op {
			return ops.Constant{Times: ops.Numbers(it.get("times")), Plus: ops.Numbers(it.get("plus"))}
		},
		describe: describing(func(op ops.Constant) fields { return fieldsOf("times", op.Times, "plus", op.Plus) }),
	},
	"pad": {
		places: []string{"left", "right", "top", "bottom"}, usage: "pad:LEFT:RIGHT:TOP:BOTTOM",
		op: func(it Item) ops.Op {
			return ops.Pad{Left: it.whole("left"), Right: it.whole("right"), Top: it.whole("top"),
				Bottom: it.whole("bottom")}
		},
		describe: describing(func(op ops.Pad) fields {
			return fieldsOf("left", op.Left, "right", op.Right, "top", op.Top, "bottom", op.Bottom)
		}),
	},
	"dropout": {
		places: []string{"rate"}, usage: "dropout:RATE",
		op:       func(it Item) ops.Op { return ops.Dropout{Rate: it.real("rate")} },
		describe: describing(func(op ops.Dropout) fields { return fieldsOf("rate", op.Rate) }),
	},
	"act": {
		places: []string{"act"}, usage: "act:A",
		describe: describing(func(op ops.Activation) fields { return fieldsOf("act", op) }),
	},
	"add":    joining("add", ops.Add{}),
	"mul":    joining("mul", ops.Mul{}),
	"concat": joining("concat", ops.Concat{}),
	"from":   {places: []string{"item"}, usage: "from:ITEM"},
	"out":    {options: []string{"bias", "name"}, usage: "out[:bias=false]"},
	"end":    {usage: "end"},
}

// joining is the spelling of an operation on the current value and an earlier item's.
func joining(kind string, op ops.Op) spelling {
	return spelling{
		places: []string{"item"}, usage: kind + ":ITEM", op: func(Item) ops.Op { return op },
		describe: func(other ops.Op) fields {
			if other == op {
				return fields{}
			}
			return nil
		},
	}
}

// defaults are the values of options that are left out. A pool's stride is its size.
var defaults = fields{
	"stride": "1", "pad": "0", "bias": "true", "affine": "true", "count-pad": "true", "eps": "1e-05", "act": "relu",
	"flat": "false", "groups": "1", "scale": "true", "times": "1", "plus": "0",
}

// checks has a function for each field, which returns a value as it is printed, or says what it must be.
var checks = map[string]func(value string) (string, error){
	"units": wholeFrom(1, ops.MaxUnits), "filters": wholeFrom(1, ops.MaxUnits), "groups": wholeFrom(1, ops.MaxUnits),
	"size": wholeFrom(1, ops.MaxWindow), "stride": wholeFrom(1, ops.MaxWindow), "pad": wholeFrom(0, ops.MaxWindow),
	"left": wholeFrom(0, ops.MaxWindow), "right": wholeFrom(0, ops.MaxWindow),
	"top": wholeFrom(0, ops.MaxWindow), "bottom": wholeFrom(0, ops.MaxWindow),
	"item": wholeFrom(0, ops.MaxUnits),
	"bias": truth, "affine": truth, "count-pad": truth, "flat": truth, "scale": truth,
	"eps": epsilon, "act": activation, "name": escapedName, "rate": rate, "dims": dims, "times": numbers,
	"plus": numbers,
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
	return ops.Norm{Epsilon: it.real("eps"), Scale: it.isOn("affine"), Shift: it.isOn("affine") && it.isOn("bias")}
}

func normFields(n ops.Norm, further ...any) fields {
	return fieldsOf(append(further, "eps", n.Epsilon, "affine", n.Scale, "bias", n.Shift || !n.Scale)...)
}
