package autodiff

import (
	"fmt"
	"strings"
)

// DOT is the graph in Graphviz's language: inputs as ellipses, backward operations in grey.
// Gorgonia's own rendering names nodes by their addresses, so it differs from run to run.
func (g *Graph) DOT() string {
	var text strings.Builder
	text.WriteString("digraph model {\n")
	for _, node := range g.graph.AllNodes() {
		name, style := node.Name(), "shape=ellipse"
		if op := node.Op(); op != nil {
			name, style = op.String(), "shape=box"
		}
		if strings.Contains(name, "∂") {
			style += ", style=filled, fillcolor=lightgrey"
		}
		fmt.Fprintf(&text, "  n%d [label=%q, %s];\n", node.ID(), fmt.Sprintf("%s\n%v", name, []int(node.Shape())),
			style)
		for _, operand := range g.operandsOf(node) {
			fmt.Fprintf(&text, "  n%d -> n%d;\n", operand.ID(), node.ID())
		}
	}
	return text.String() + "}\n"
}
