package margin

import (
	"fmt"

	"genbound/internal/run"
	"genbound/internal/store"
)

// Report implements [run.Command].
func (*Command) Report(summary *store.Summary) (r run.Report) {
	r.AddAccuracies(summary.Last)
	if summary.Margin.Homogeneous {
		r.Lines = append(r.Lines, fmt.Sprintf("order of homogeneity\t%d", summary.Margin.Order))
	}
	for _, column := range []string{
		"log10_loss", "weight_norm", "margin", "margin_layerwise", "margin_smoothed", "kkt_cosine", "kkt_slackness",
	} {
		if value := summary.Last[column]; value != nil {
			r.Lines = append(r.Lines, fmt.Sprintf("%s\t%.6g", column, value))
		}
	}
	switch svm := summary.Margin.SVM; {
	case svm == nil:
	case svm.Skipped != "":
		r.Lines = append(r.Lines, "cosine with the SVM\tnone, since "+svm.Skipped)
	default:
		r.Lines = append(r.Lines, fmt.Sprintf("cosine with the SVM\t%.6g; %d of %d constraints are active, "+
			"and it was solved to within %.1g", svm.Cosine, svm.SupportVectors, svm.Constraints, svm.Residual))
	}
	return r
}
