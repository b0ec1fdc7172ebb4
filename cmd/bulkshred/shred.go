package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/bulkshred/bulkshred"
)

// shredFlags are the flags that say what a run writes.
type shredFlags struct {
	command      *cobra.Command
	options      bulkshred.ShredOptions
	out, mapping string
	strict       bool
}

func (a *app) addShredFlags(command *cobra.Command) *shredFlags {
	f := &shredFlags{command: command}
	flags, o := command.Flags(), &f.options
	flags.SortFlags = false
	flags.StringVarP(&f.out, "output", "o", "", "the dataset: a `FOLDER` or URL")
	flags.StringVarP(&f.mapping, "mapping", "m", "", "a YAML mapping or a CSV config table (default: the dataset's, else inferred)")
	addPolicyFlag(command, &o.OnError)
	flags.Int64Var(&o.MaxErrors, "max-errors", 0, "fail after more than `N` rejects (default: no limit)")
	flags.BoolVar(&f.strict, "strict", false, "fail on a value that no column takes (default: only if the mapping was inferred without seeing it)")
	flags.BoolVar(&o.DryRun, "dry-run", false, "check everything and write nothing")
	flags.BoolVar(&o.Overwrite, "overwrite", false, "replace the dataset, once the new one is whole")
	flags.BoolVar(&o.SHA256, "sha256", false, "add each source's SHA-256 to the manifest")
	flags.StringVar(&o.Format, "format", "parquet", "parquet or csv")
	flags.StringVar(&o.Compression, "compression", "", "zstd, snappy, gzip or none (default zstd, and none for CSV)")
	flags.Var(size(&o.FileSize), "file-size", "start a new file at this size on disk (default 256MB)")
	flags.Var(size(&o.RowGroupSize), "row-group-size", "start a new row group at this size on disk (default 32MiB)")
	flags.BoolVar(&o.PlainEncodings, "plain-encodings", false, "use only Parquet's PLAIN and dictionary encodings, for old readers")
	flags.BoolVar(&o.RawCSV, "raw-csv", false, "leave text that a spreadsheet would run as a formula as it is, for loaders")
	offer(command, "format", "parquet", "csv")
	offer(command, "compression", "zstd", "snappy", "gzip", "none")
	addInferenceFlags(command, &o.Inference)
	a.addReadFlags(command)
	return f
}

// shredOptions returns what the flags say. It is called once the progress bar is set up.
func (a *app) shredOptions(f *shredFlags) (o bulkshred.ShredOptions, err error) {
	o = f.options
	o.ReadOptions = a.read
	if f.command.Flags().Changed("strict") {
		o.Strict = &f.strict
	}
	if f.command.Flags().Changed("max-errors") && o.MaxErrors == 0 && (o.OnError == bulkshred.SkipRecord || o.OnError == bulkshred.SkipFile) {
		o.OnError = bulkshred.Abort // as typed, zero allows none
	}
	o.Mapping, err = loadMapping(f.mapping)
	return o, err
}

func (a *app) shredCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "shred INPUT... -o OUT [-m MAPPING]",
		Short: "Turn XML into typed tables",
		Long: `Turn XML into typed tables: OUT/<table>/part-*.parquet, and OUT/_manifest.json.

With no mapping, one is inferred from all of the input. Repeating a command is always safe:
it skips the sources that are finished, and does the rest.`,
		Example: `  bulkshred shred feed.xml.gz -o out
  bulkshred shred 'archive/**/*.xml.zst' -m orders.yaml -o s3://lake/orders
  bulkshred shred archive/ -m orders.yaml -o out --on-error skip-record --max-errors 100
  cat feed.xml | bulkshred shred - -m orders.yaml --dry-run
  bulkshred shred --plan plan.json --task 7`,
	}
	flags, task := a.addShredFlags(command), addTaskFlags(command)
	command.RunE = a.action(func(ctx context.Context, inputs []string) error {
		if task.given() {
			return a.runTask(ctx, task, inputs)
		}
		stop := a.showProgress()
		var result *bulkshred.Result
		options, err := a.shredOptions(flags)
		if err == nil {
			result, err = bulkshred.Shred(ctx, inputs, flags.out, options)
		}
		stop()
		return errors.Join(err, a.report(result, err))
	})
	return command
}
