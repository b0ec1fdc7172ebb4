// Command bench times bulkshred beside its peers and prints Markdown tables.
// Run it from the root of the repository: go run ./bench -h.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// bench holds the settings and folders of one invocation.
type bench struct {
	suites     string
	rows, only *regexp.Regexp
	orders     int64
	size       int64
	runs       int
	slow       bool
	binary     string
	work       string // cached inputs

	cache    string // built programs: a tmpfs may forbid running them
	scratch  string // removed at the end
	programs map[string][]string
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	b := &bench{rows: regexp.MustCompile(""), only: regexp.MustCompile(""), size: 150e6, programs: map[string][]string{}}
	flag.StringVar(&b.suites, "suite", "orders", "comma-separated: "+strings.Join(suiteNames, ", ")+", or all")
	flag.TextVar(b.rows, "rows", b.rows, "run the rows whose name matches this `regexp`")
	flag.TextVar(b.only, "only", b.only, "run the contenders whose name matches this `regexp`")
	flag.Int64Var(&b.orders, "orders", 400_000, "number of orders")
	flag.Func("size", "`size` of the other feeds (default 150MB)", func(s string) error {
		n, err := humanize.ParseBytes(s)
		b.size = int64(n)
		return err
	})
	flag.IntVar(&b.runs, "runs", 5, "timed runs of each contender")
	flag.BoolVar(&b.slow, "slow", false, "also run the slow peers, once each")
	flag.StringVar(&b.binary, "binary", "", "time this `program` in place of a fresh build of cmd/bulkshred")
	flag.StringVar(&b.work, "work", defaultWork(), "`folder` for outputs and cached inputs")
	profile := flag.Bool("profile", false, "report CPU by stage and the serial share, in place of times")
	pgo := flag.Bool("pgo", false, "profile a mix of feeds and write "+pgoPath)
	chart := flag.Bool("chart", false, "also draw the orders suite as "+chartPath)
	flag.Parse()
	if flag.NArg() > 0 || b.runs < 1 || b.orders < 1 || b.size < 1 {
		return errors.New("give flags only, with -runs, -orders and -size above 0: see -h")
	}
	if err := b.makeFolders(); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)

	if *pgo {
		return b.writePGO()
	}
	rows, err := b.chosenRows()
	if err != nil {
		return err
	}
	if *profile {
		return b.reportStages(os.Stdout, rows)
	}
	var results []result
	var failures []error
	for _, r := range rows {
		fmt.Fprintf(os.Stderr, "%s: %s\n", r.suite, r.name)
		res, err := b.race(r)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", r.name, err))
			continue
		}
		results = append(results, res)
	}
	b.report(os.Stdout, results)
	if *chart && len(failures) == 0 {
		return b.writeChart(results)
	}
	return errors.Join(failures...)
}

func defaultWork() string {
	dir := "/dev/shm"
	if _, err := os.Stat(dir); err != nil {
		dir = os.TempDir()
	}
	return filepath.Join(dir, "bulkshred-bench")
}

func (b *bench) makeFolders() error {
	if _, err := os.Stat(baselines); err != nil {
		return fmt.Errorf("run from the root of the repository: %w", err)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	b.cache = filepath.Join(cache, "bulkshred", "bench")
	tools := filepath.Join(cache, "bulkshred", "env", "bin") // what .ci/run installs
	err = errors.Join(os.MkdirAll(b.cache, 0o755), os.MkdirAll(b.work, 0o755),
		os.Setenv("CGO_ENABLED", "0"), // as releases are built
		os.Setenv("PATH", tools+string(os.PathListSeparator)+os.Getenv("PATH")))
	if err != nil {
		return err
	}
	b.scratch, err = os.MkdirTemp(b.work, "run-")
	return err
}

func (b *bench) chosenRows() ([]row, error) {
	suites := strings.Split(b.suites, ",")
	if b.suites == "all" {
		suites = suiteNames
	}
	for _, name := range suites {
		if !slices.Contains(suiteNames, name) {
			return nil, fmt.Errorf("unknown suite %q: use %s, or all", name, strings.Join(suiteNames, ", "))
		}
	}
	var chosen []row
	var names []string
	for _, r := range b.allRows() {
		if slices.Contains(suites, r.suite) {
			if names = append(names, r.name); b.rows.MatchString(r.name) {
				chosen = append(chosen, r)
			}
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no row matches %q: -suite %s has %s", b.rows, b.suites, strings.Join(names, ", "))
	}
	return chosen, nil
}
