package bulkshred

import (
	"context"
	"errors"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/snowflake"
)

// SnowflakeScript is a kind of SQL script. See docs/snowflake.md.
type SnowflakeScript string

// The scripts.
const (
	SnowflakeDDL    SnowflakeScript = "ddl"    // creates the tables
	SnowflakeLoad   SnowflakeScript = "load"   // loads a dataset's Parquet
	SnowflakeNative SnowflakeScript = "native" // fills the tables from XML, Snowflake's way
	SnowflakeBench  SnowflakeScript = "bench"  // times and compares the two
)

// SnowflakeOptions say where tables and files are. All have defaults.
type SnowflakeOptions struct {
	// Mapping, if nil, is the Dataset's.
	Mapping *Mapping
	// Schema and Stage are as typed in SQL. Prefix is put before each table's name.
	Schema, Prefix, Stage string
	// Dataset is the output of [Shred]. A script loads exactly its files and checks its totals.
	// The default is the folder out, which need not exist yet.
	Dataset string
	// Integration is the storage integration that gives Snowflake access to a URL.
	Integration string
	// XML is the input of the native route: files, folders and globs, or one URL.
	XML []string
	// Flat says that the XML comes from a flat [Split]. Of a local folder, its manifest tells.
	Flat bool
	// AnyPrefix finds elements and attributes whatever their namespace prefix.
	AnyPrefix bool
}

var snowflakeScripts = map[SnowflakeScript]func(*mapping.Mapping, snowflake.Options) (string, error){
	SnowflakeDDL: snowflake.DDL, SnowflakeLoad: snowflake.Load, SnowflakeNative: snowflake.Native, SnowflakeBench: snowflake.Bench,
}

// SnowflakeSQL returns a script for Snowflake's own clients. It needs no account.
func SnowflakeSQL(ctx context.Context, script SnowflakeScript, opts SnowflakeOptions) (sql string, err error) {
	write := snowflakeScripts[script]
	if write == nil {
		return "", usagef("the script is ddl, load, native or bench, not %q", script)
	}
	options := snowflake.Options{
		Schema: opts.Schema, Prefix: opts.Prefix, Stage: opts.Stage, Dataset: opts.Dataset,
		Integration: opts.Integration, XML: opts.XML, Flat: opts.Flat, AnyPrefix: opts.AnyPrefix,
	}
	var m *mapping.Mapping
	if opts.Mapping != nil {
		m = opts.Mapping.checked
	}
	if m == nil || script == SnowflakeLoad || script == SnowflakeBench {
		if err = options.ReadDataset(ctx, m); errors.Is(err, dataset.ErrNoDataset) {
			return "", usagef("%w; give --dataset the output of a shred that has finished", err)
		} else if err != nil {
			return "", err
		}
	}
	if m == nil {
		if options.Manifest == nil {
			return "", usagef("name a mapping with -m, or a finished dataset with --dataset")
		}
		if m, err = mapping.Parse(dataset.MappingName, []byte(options.Manifest.Mapping)); err != nil {
			return "", err
		}
	}
	if sql, err = write(m, options); err != nil {
		return "", &UsageError{err}
	}
	return sql, nil
}
