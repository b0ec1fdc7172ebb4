package bulkshred

import (
	"context"

	"github.com/bulkshred/bulkshred/internal/verify"
)

// VerifyOptions say whether to SkipSources, where they (Inputs) and their DTD are if they have moved, how
// many records to Sample with which Seed, and on how many Workers.
type VerifyOptions = verify.Options

// VerifyReport says whether a dataset is OK, and lists its Problems. Its String is for people.
// See docs/verify.md.
type VerifyReport = verify.Report

// Verify reconciles the dataset in out with its manifest and, through a reader that shares no parsing
// with [Shred], with its sources. A difference is in the report, not an error.
func Verify(ctx context.Context, out string, opts VerifyOptions) (*VerifyReport, error) {
	if opts.Sample < 0 || opts.Workers < 0 {
		return nil, usagef("--sample and --workers cannot be negative")
	}
	return verify.Run(ctx, out, opts)
}
