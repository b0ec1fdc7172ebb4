package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bulkshred/bulkshred"
)

func (a *app) splitCommand() *cobra.Command {
	var options bulkshred.SplitOptions
	var out string
	command := &cobra.Command{
		Use:   "split INPUT... -o DIR",
		Short: "Cut oversized documents into well-formed pieces",
		Long: `Cut documents into numbered, well-formed pieces: DIR/part-*.xml.gz, and DIR/_manifest.json.

Each piece has its records byte for byte, inside their ancestors and after their headers.
A run that fails leaves the folder as it was.`,
		Example: `  bulkshred split feed.xml.gz -o pieces
  bulkshred split feed.xml -o pieces --record //order --max-size 100MB
  bulkshred split archive/ -o s3://lake/pieces --flat --compression zstd`,
		RunE: a.action(func(ctx context.Context, inputs []string) error {
			stop := a.showProgress()
			options.ReadOptions = a.read
			result, err := bulkshred.Split(ctx, inputs, out, options)
			if stop(); err != nil {
				return err
			}
			return a.reportSplit(result)
		}),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&out, "output", "o", "", "where the pieces go: a `FOLDER` or URL")
	flags.StringVar(&options.Record, "record", "", "the records' `PATH`, such as /orders/order (default: found in the start of the input)")
	flags.Var(size(&options.MaxSize), "max-size", "hard cap on each piece before compression, or with --flat on each record (default 16MB)")
	flags.Int64Var(&options.MaxRecords, "max-records", 0, "at most `N` records in a piece (default: no limit)")
	flags.BoolVar(&options.Flat, "flat", false, "put the records directly under one root, for STRIP_OUTER_ELEMENT")
	flags.Var(size(&options.FileSize), "file-size", "with --flat, the most that a piece takes on disk (default 200MB)")
	flags.StringVar(&options.Compression, "compression", "gzip", "gzip, zstd or none")
	flags.BoolVar(&options.Overwrite, "overwrite", false, "replace the pieces of an earlier split, once the new ones are whole")
	offer(command, "compression", "gzip", "zstd", "none")
	a.addReadFlags(command)
	return command
}

func (a *app) reportSplit(r *bulkshred.SplitResult) error {
	a.printList("warning: ", r.Warnings, len(r.Warnings))
	if a.json {
		return a.printJSON(r)
	}
	if a.quiet {
		return nil
	}
	fmt.Fprintf(a.stderr, "Split %s (%s) from %s into %s: %s in %.2f s.\n", count(r.Records, "record"), r.Record,
		count(sourcesRead(r), "source"), count(int64(len(r.Pieces)), "piece"), byteCount(r.Bytes), r.Seconds)
	a.printSkipped(r.Skipped)
	if out := strings.TrimSuffix(r.Output, "/"); r.Envelope != nil {
		fmt.Fprintf(a.stderr, "The pieces are in %s, and their envelope in %[1]s/%s.\n", out, r.Envelope.Name)
	} else {
		fmt.Fprintf(a.stderr, "The pieces are in %s.\n", out)
	}
	return nil
}

// sourcesRead leaves out those that proved not to be XML.
func sourcesRead(r *bulkshred.SplitResult) (n int64) {
	skipped := map[string]bool{}
	for _, name := range r.Skipped {
		skipped[name] = true
	}
	for _, source := range r.Sources {
		if !skipped[source.Name] {
			n++
		}
	}
	return n
}
