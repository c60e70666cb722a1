package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"

	"genbound/bounds"
	"genbound/internal/guarantee"
	"genbound/internal/store"
)

func printSummary(out io.Writer, summary *store.Summary, folder string) error {
	step, seconds, last := int64(0), 0.0, summary.Last
	for _, segment := range summary.Segments {
		step, seconds = segment.ToStep, seconds+segment.TrainSeconds
	}
	unit := "step"
	if summary.Margin != nil {
		unit = "epoch"
	}
	lines := []string{fmt.Sprintf("%s at %s %d after %.1f s; the run is in %s", summary.Status, unit, step, seconds, folder), ""}
	if last == nil {
		return printTable(out, lines[:1])
	}
	if last["gen_error"] != nil {
		lines = append(lines,
			fmt.Sprintf("training accuracy\t%.4f", last["train_acc"]),
			fmt.Sprintf("test accuracy\t%.4f", last["test_acc"]))
		if last["test_acc_clean"] != last["test_acc"] {
			lines = append(lines, fmt.Sprintf("  on clean labels\t%.4f", last["test_acc_clean"]))
		}
		lines = append(lines, fmt.Sprintf("generalization error\t%.4f", last["gen_error"]))
	}
	var remarks []string
	explained := map[string]bool{}
	if c := summary.Certificate; c != nil {
		lines, remarks = append(lines, certificateLines(c)...), append(remarks, c.Sentence)
	}
	shown := summary.Bounds
	if len(shown) > 0 {
		lines = append(lines, "least valid bound\t"+describeLeading(guarantee.Leading(shown)))
	}
	for _, bound := range shown {
		if bound.Value == nil {
			remarks = append(remarks, fmt.Sprintf("%s is left out: %s.", bound.Name, bound.Reason))
			continue
		}
		vacuous := "not vacuous"
		if bound.Vacuous {
			vacuous = "vacuous"
		}
		lines = append(lines, fmt.Sprintf("%s\t%s\t%s; condition %s", bound.Name, bound.Short(), vacuous, bound.Condition))
		if bound.Reason != "" && !explained[bound.Reason] {
			explained[bound.Reason] = true
			remarks = append(remarks, fmt.Sprintf("%s: the condition is %s: %s.", bound.Name, bound.Condition, bound.Reason))
		}
	}
	for _, note := range summary.Notes {
		remarks = append(remarks, "Note: "+note+".")
	}
	if summary.Margin != nil {
		lines = append(lines, marginLines(summary)...)
	} else if len(shown) > 0 {
		remarks = append(remarks, "The bounds are on the expected error. One run estimates them, and its own error may be larger.")
	}
	return printTable(out, append(append(lines, ""), remarks...))
}

func certificateLines(c *store.Certificate) []string {
	evidence := fmt.Sprintf("held-out errors\t%d\tof %d", c.Errors, c.Examples)
	if c.LogRatio != nil {
		evidence = "log ratio Λ\t" + c.LogRatio.Short()
	}
	value := c.Short()
	if c.Condition == bounds.Violated {
		value = "none"
	}
	lines := []string{evidence}
	if c.PaidNats > 0 {
		lines = append(lines, fmt.Sprintf("paid nats\t%.4g\tfor the normalisation; --normalize unit costs none", c.PaidNats))
	}
	return append(lines,
		fmt.Sprintf("test error\t%.4f", c.TestError),
		fmt.Sprintf("certificate\t%s\tat δ = %g; condition %s", value, c.Delta, c.Condition),
	)
}

func describeLeading(bound store.Bound) string {
	if bound.Condition != bounds.Holds {
		return "none\tno condition is known to hold"
	}
	if math.IsInf(float64(*bound.Value), 1) {
		return "none\tevery one is infinite"
	}
	return bound.Short() + "\t" + bound.Name
}

func marginLines(summary *store.Summary) (lines []string) {
	if summary.Margin.Homogeneous {
		lines = append(lines, fmt.Sprintf("order of homogeneity\t%d", summary.Margin.Order))
	}
	for _, column := range []string{"log10_loss", "weight_norm", "margin", "margin_layerwise", "margin_smoothed", "kkt_cosine", "kkt_slackness"} {
		if value := summary.Last[column]; value != nil {
			lines = append(lines, fmt.Sprintf("%s\t%.6g", column, value))
		}
	}
	switch svm := summary.Margin.SVM; {
	case svm == nil:
	case svm.Skipped != "":
		lines = append(lines, "cosine with the SVM\tnone, since "+svm.Skipped)
	default:
		lines = append(lines, fmt.Sprintf("cosine with the SVM\t%.6g; %d of %d constraints are active, and it was solved to within %.1g",
			svm.Cosine, svm.SupportVectors, svm.Constraints, svm.Residual))
	}
	return lines
}

// printTable lines up the tab-separated cells of neighbouring lines.
func printTable(out io.Writer, lines []string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, err := io.WriteString(table, strings.Join(lines, "\n")+"\n")
	return errors.Join(err, table.Flush())
}
