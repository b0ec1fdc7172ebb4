// Command api does a job through the Go API, as a user's program would.
// It takes the few arguments of cmd/bulkshred that the benchmarks use: api VERB INPUT [flags].
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/bulkshred/bulkshred"
)

func main() {
	if err := run(context.Background(), os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, verb, input string, args []string) error {
	var opts bulkshred.ShredOptions
	out := flag.String("o", "", "output folder")
	flag.StringVar(&opts.Format, "format", "", "parquet or csv")
	flag.StringVar(&opts.Compression, "compression", "", "of the files or pieces")
	flag.Func("m", "mapping file", func(path string) (err error) {
		opts.Mapping, err = bulkshred.LoadMapping(path)
		return err
	})
	if err := flag.CommandLine.Parse(args); err != nil {
		return err
	}
	switch verb {
	case "shred":
		_, err := bulkshred.Shred(ctx, []string{input}, *out, opts)
		return err
	case "infer":
		mapping, err := bulkshred.Infer(ctx, []string{input}, bulkshred.InferOptions{})
		if err == nil {
			_, err = os.Stdout.Write(mapping.YAML())
		}
		return err
	case "split":
		_, err := bulkshred.Split(ctx, []string{input}, *out, bulkshred.SplitOptions{Compression: opts.Compression})
		return err
	case "verify":
		report, err := bulkshred.Verify(ctx, input, bulkshred.VerifyOptions{})
		if err == nil && !report.OK {
			return errors.New(report.String())
		}
		return err
	}
	return fmt.Errorf("unknown verb %q", verb)
}
