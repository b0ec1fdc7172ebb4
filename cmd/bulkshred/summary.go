package main

import (
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/bulkshred/bulkshred"
	"github.com/bulkshred/bulkshred/scanner"
)

// shownItems caps each list in a summary.
const shownItems = 10

// report prints what a run did, which may have ended in an error, and sets the exit code.
func (a *app) report(r *bulkshred.Result, runErr error) error {
	if r == nil {
		return nil
	}
	if r.Rejects > 0 || r.DatasetRejects > 0 {
		a.status = exitRejects
	}
	a.advice = a.adviceAfter(r, runErr)
	a.printList("warning: ", r.Warnings, len(r.Warnings))
	a.printList("rejected: ", r.FirstRejects, int(r.Rejects))
	switch {
	case a.json:
		return a.printJSON(struct {
			*bulkshred.Result
			Error *errorJSON `json:"error,omitempty"`
		}{r, a.describeError(runErr)})
	case !a.quiet && (runErr == nil || r.Sources.Done > 0):
		a.printSummary(r)
		if runErr == nil {
			a.printWhere(r)
		}
	}
	return nil
}

func (a *app) adviceAfter(r *bulkshred.Result, runErr error) string {
	data, isData := errors.AsType[*bulkshred.DataError](runErr)
	_, isMalformed := errors.AsType[*scanner.Error](runErr)
	switch {
	case r.DryRun || runErr == nil:
	case a.interrupted():
		return "Repeat the command to go on."
	case isData && !isMalformed && r.Inferred && data.Path != "":
		return "The mapping was inferred from other input. To infer it again, name all of the dataset's inputs and pass --overwrite, without --sample."
	case r.Sources.Done > 0:
		return "Once that is mended, repeat the command. It skips the finished sources."
	}
	return ""
}

func (a *app) printList(prefix string, items []string, total int) {
	items = items[:min(len(items), shownItems)]
	for _, item := range items {
		fmt.Fprintln(a.stderr, prefix+item)
	}
	if total > len(items) {
		fmt.Fprintf(a.stderr, "%s... and %s more\n", prefix, humanize.Comma(int64(total-len(items))))
	}
}

func (a *app) printSummary(r *bulkshred.Result) {
	line := fmt.Sprintf("Read %s from %s: %s of XML in %.2f s (%s/s).", count(r.Records.Read, "record"), count(int64(r.Sources.Done+r.Sources.Dropped), "source"),
		byteCount(r.XMLBytes), r.Seconds, byteCount(int64(float64(r.XMLBytes)/max(r.Seconds, 1e-6))))
	if r.Sources.Dropped > 0 {
		line += fmt.Sprintf(" Dropped %s.", count(int64(r.Sources.Dropped), "source"))
	}
	if r.Sources.AlreadyDone > 0 {
		line += fmt.Sprintf(" Skipped %s that an earlier run finished.", count(int64(r.Sources.AlreadyDone), "source"))
	}
	fmt.Fprintln(a.stderr, line)

	table := tabwriter.NewWriter(a.stderr, 0, 0, 2, ' ', 0)
	for _, t := range r.Tables {
		if fmt.Fprintf(table, "  %s\t%s", t.Name, count(t.Rows, "row")); t.Files > 0 {
			fmt.Fprintf(table, "\t%s\t%s", count(int64(t.Files), "file"), byteCount(t.Bytes))
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // nothing can be said of a failure to write to standard error

	if len(r.Unmapped) > 0 {
		fmt.Fprintln(a.stderr, "No column takes:")
		var paths []string
		for _, p := range r.Unmapped {
			paths = append(paths, fmt.Sprintf("%s (%s)", p.Path, humanize.Comma(p.Count)))
		}
		a.printList("  ", paths, len(paths))
	}
	a.printSkipped(r.Skipped)
}

func (a *app) printSkipped(files []string) {
	if len(files) > 0 {
		fmt.Fprintln(a.stderr, "Skipped these files:")
		a.printList("  ", files, len(files))
	}
}

func (a *app) printWhere(r *bulkshred.Result) {
	out := strings.TrimSuffix(r.Output, "/")
	switch {
	case r.DryRun && r.Rejects > 0:
		fmt.Fprintf(a.stderr, "A real run would have %s. Nothing was written.\n", count(r.Rejects, "reject"))
	case r.DryRun:
		fmt.Fprintln(a.stderr, "Nothing was written.")
	case r.DatasetRejects > 0:
		fmt.Fprintf(a.stderr, "The dataset is in %s, with %s in %s/_rejects.\n", out, count(r.DatasetRejects, "reject"), out)
	case r.Inferred:
		fmt.Fprintf(a.stderr, "The dataset is in %s, and its inferred mapping in %s/_mapping.yaml.\n", out, out)
	default:
		fmt.Fprintf(a.stderr, "The dataset is in %s.\n", out)
	}
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}
