package margin

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"genbound/internal/config"
)

// Threshold is a loss, which may be far below float64's range.
type Threshold struct {
	Text  string
	Log10 float64
}

func parseThreshold(text string) (Threshold, error) {
	digits, power, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text))+"e0", "e")
	mantissa, mantissaErr := strconv.ParseFloat(digits, 64)
	exponent, exponentErr := strconv.Atoi(strings.TrimSuffix(power, "e0"))
	if errors.Join(mantissaErr, exponentErr) != nil || !(mantissa > 0) || math.IsInf(mantissa, 0) || exponent < -1e9 ||
		exponent > 1e9 {
		return Threshold{}, strconv.ErrSyntax
	}
	digits, power, _ = strings.Cut(strconv.FormatFloat(mantissa, 'e', -1, 64), "e")
	mantissa, _ = strconv.ParseFloat(digits, 64)
	shift, _ := strconv.Atoi(power)
	return Threshold{fmt.Sprintf("%se%d", digits, exponent+shift), math.Log10(mantissa) + float64(exponent+shift)}, nil
}

func losses(target *[]Threshold, most int) config.Field {
	return config.Field{
		Parse: func(text string) error {
			*target = nil
			for item := range strings.SplitSeq(text, ",") {
				threshold, err := parseThreshold(item)
				if *target = append(*target, threshold); err != nil || len(*target) > most {
					return fmt.Errorf("must be up to %d positive numbers such as 1e-10, in TOML quoted if below 1e-308",
						most)
				}
			}
			return nil
		},
		Value: func() any {
			var texts []string
			for _, threshold := range *target {
				texts = append(texts, threshold.Text)
			}
			return strings.Join(texts, ",")
		},
	}
}
