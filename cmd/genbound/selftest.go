package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"genbound/internal/conformance"
)

func selftestCommand() *cli.Command {
	return &cli.Command{
		Name:  "selftest",
		Usage: "check a device against the one-example-at-a-time reference",
		Flags: append(deviceFlags(), sharedFlag("tf32"),
			&cli.IntFlag{Name: "shapes", Value: conformance.DefaultShapes,
				Usage: "`COUNT` of generated models to check"},
			&cli.StringFlag{Name: "checks", Value: string(conformance.Usual),
				Usage: "`WHICH` checks: core, a quick few; usual, at which a GPU's kernels take turns; or all, for " +
					"every kernel"}),
		Action: selftest,
	}
}

func selftest(c *cli.Context) error {
	shapes := c.Int("shapes")
	if shapes < 0 || shapes > 100000 {
		return fmt.Errorf("--shapes must be from 0 to 100000, not %d", shapes)
	}
	extent := conformance.Extent(c.String("checks"))
	if extent != conformance.Core && extent != conformance.Usual && extent != conformance.All {
		return fmt.Errorf("--checks must be core, usual or all, not %q", extent)
	}
	device, err := openDevice(c)
	if err != nil {
		return err
	}
	suite := conformance.Checks(shapes)
	if c.Bool("tf32") {
		suite = conformance.TF32Checks()
	}
	checks, failures := conformance.Trials(device, suite, extent), 0
	for _, check := range checks {
		if outcome, err := check.Run(check.Device); err != nil {
			failures++
			_, _ = fmt.Fprintf(c.App.Writer, "FAIL  %s: %v\n", check.Name, err)
		} else {
			_, _ = fmt.Fprintf(c.App.Writer, "ok    %s: %s\n", check.Name, outcome)
		}
	}
	_, _ = fmt.Fprintf(c.App.Writer, "%d passed, %d failed\n", len(checks)-failures, failures)
	if failures > 0 {
		return failed(fmt.Errorf("%v computes wrong results; do not train on it", device))
	}
	return nil
}
