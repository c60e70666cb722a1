package plan

import (
	"fmt"
	"reflect"

	"genbound/internal/ops"
)

// Table has an entry for each type of operation that a device can run.
type Table[Entry any] map[reflect.Type]Entry

// Add enters the type of an operation. The file with that operation's kernel calls it from init.
func (t Table[Entry]) Add(op ops.Op, entry Entry) { t[reflect.TypeOf(op)] = entry }

// Of is the entry for a layer of a plan that [Table.Check] has accepted.
func (t Table[Entry]) Of(layer *Layer) Entry { return t[reflect.TypeOf(layer.Op)] }

// Check names the first layer of a plan that a device has no entry for.
func (t Table[Entry]) Check(p *Plan, device string) error {
	for _, layer := range p.Layers() {
		if _, found := t[reflect.TypeOf(layer.Op)]; !found {
			return fmt.Errorf("%s cannot run layer %s (%v), since it has no kernel for that operation; "+
				"choose another --device", device, layer.Name, layer.Op)
		}
	}
	return nil
}
