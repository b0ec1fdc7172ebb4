package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/bulkshred/bulkshred"
)

func (a *app) verifyCommand() *cobra.Command {
	var options bulkshred.VerifyOptions
	command := &cobra.Command{
		Use:   "verify OUT [INPUT...]",
		Short: "Reconcile a dataset with its manifest and its sources",
		Long: `Reconcile a dataset with its manifest and its sources. Any difference gives exit code 1.

INPUT says where the sources are now, if they have moved.`,
		Example: `  bulkshred verify out
  bulkshred verify out /archive/2026 --json
  bulkshred verify s3://lake/orders --skip-sources`,
		Args: expect(cobra.MinimumNArgs(1), "name the dataset: the folder or URL that shred wrote"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			options.Inputs, options.Workers = args[1:], a.read.Workers
			report, err := bulkshred.Verify(ctx, args[0], options)
			if err != nil {
				return err
			}
			if !report.OK {
				a.status = exitFailed
			}
			if a.json {
				return a.printJSON(report)
			}
			if !a.quiet || !report.OK {
				_, err = io.WriteString(a.stdout, report.String())
			}
			return err
		}),
	}
	flags := command.Flags()
	flags.BoolVar(&options.SkipSources, "skip-sources", false, "check only the files against the manifest, which is much quicker")
	flags.IntVar(&options.Sample, "sample", 0, "compare `N` records field by field (default 1000)")
	flags.Uint64Var(&options.Seed, "seed", 0, "chooses the sample")
	flags.StringVar(&options.DTD, "dtd", "", "the `FILE` that shred was given, if it has moved")
	return command
}
