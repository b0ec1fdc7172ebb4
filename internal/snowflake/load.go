package snowflake

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/store"
)

const (
	maxFilesPerCopy = 1000
	maxDigits       = 38
)

// Load returns a script that loads a Parquet dataset into the mapping's tables.
func Load(m *mapping.Mapping, o Options) (string, error) {
	return write(m, o, func(s *script) error {
		s.comment("Loads the Parquet files of a bulkshred dataset. Run it in a client that stops at the first error.")
		s.createTables()
		if s.Manifest == nil {
			s.requireEmptyTables()
		}
		copies, err := s.stageParquet()
		if err != nil {
			return err
		}
		s.statement("BEGIN TRANSACTION")
		s.run(copies)
		s.checkTotals()
		s.statement("COMMIT")
		return nil
	})
}

func (s *script) run(statements []string) {
	for _, statement := range statements {
		s.statement("%s", statement)
	}
}

// stageParquet makes the dataset's files visible in a stage, and returns the COPY statements for them.
func (s *script) stageParquet() ([]string, error) {
	if err := s.checkManifest(); err != nil {
		return nil, err
	}
	s.statement("CREATE OR REPLACE TEMPORARY FILE FORMAT %s\n"+
		"  TYPE = PARQUET USE_VECTORIZED_SCANNER = TRUE USE_LOGICAL_TYPE = TRUE BINARY_AS_TEXT = FALSE NULL_IF = ()",
		s.object("BULKSHRED_PARQUET"))
	location := cmp.Or(s.Dataset, defaultDataset)
	if store.IsURL(location) {
		return s.stageAddress(location)
	}
	folder, err := localPath(location)
	if err != nil {
		return nil, err
	}
	if s.Manifest == nil {
		return s.uploadFolders(folder), nil
	}
	return s.uploadFiles(folder), nil
}

// checkManifest refuses a dataset that the mapping's tables would not hold: COPY gives NULL for a
// column that a file lacks.
func (s *script) checkManifest() error {
	m := s.Manifest
	if m == nil {
		s.comment("No manifest was at hand, so this loads whatever files there are, and checks no totals. Give --dataset for that.")
		return nil
	}
	if err := mismatch(s.mapping, m); err != nil {
		return err
	}
	if !m.Complete {
		s.comment("The dataset is not complete: some of its sources have given no rows yet.")
	}
	if m.Records.Rejected > 0 {
		s.comment("%d rejected records are in %s, which is not loaded.", m.Records.Rejected, dataset.RejectsName)
	}
	return nil
}

// files leaves out the one that only guides readers of partition folders: it has no rows, and lacks columns.
func (s *script) files(table int) []dataset.FileEntry {
	return slices.DeleteFunc(slices.Clone(s.Manifest.Tables[table].Files),
		func(f dataset.FileEntry) bool { return f.Role == dataset.RoleHead })
}

func (s *script) stageAddress(address string) ([]string, error) {
	stage, err := s.externalStage(address)
	if err != nil {
		return nil, err
	}
	var copies []string
	for i := range s.mapping.Tables {
		t := &s.mapping.Tables[i]
		if s.Manifest == nil {
			copies = append(copies, s.copyFolder(t, stage+"/"+t.Name))
			continue
		}
		var files []string
		for _, f := range s.files(i) {
			files = append(files, f.Path)
		}
		copies = append(copies, s.copyFiles(t, stage, files)...)
	}
	return copies, nil
}

// uploadFiles gives each file a folder named for its checksum. A file that is staged or loaded already
// is then skipped, and one that has only its name in common with it is not.
func (s *script) uploadFiles(folder string) []string {
	stage := cmp.Or(s.stage, s.object("BULKSHRED_STAGE"))
	s.statement("CREATE STAGE IF NOT EXISTS %s", stage)
	var copies []string
	for i := range s.mapping.Tables {
		t := &s.mapping.Tables[i]
		target := stage + "/" + folderName(t.Name)
		var files []string
		for _, f := range s.files(i) {
			own := fmt.Sprintf("%08x", uint32(f.CRC32C))
			if partition := path.Dir(f.Path); partition != t.Name {
				own = digest(partition) + "/" + own
			}
			s.put(noGlob(path.Join(folder, f.Path)), target+"/"+own, "AUTO_COMPRESS = FALSE OVERWRITE = FALSE")
			files = append(files, own+"/"+path.Base(f.Path))
		}
		copies = append(copies, s.copyFiles(t, target, files)...)
	}
	return copies
}

// uploadFolders takes whatever files there are. PUT drops partition folders, which loses nothing:
// the files hold the partition columns too, and no two in a table have the same name.
func (s *script) uploadFolders(folder string) []string {
	stage := s.uploadFolder("BULKSHRED_PARQUET_FILES")
	var copies []string
	for i := range s.mapping.Tables {
		t := &s.mapping.Tables[i]
		target := stage + "/" + folderName(t.Name)
		if len(t.PartitionBy) > 0 {
			s.comment("PUT may refuse a wildcard across folders, and fails if the table is empty. With --dataset, the script names each file.")
		}
		glob := noGlob(path.Join(folder, t.Name)) + strings.Repeat("/*", len(t.PartitionBy)) + "/part-*.parquet"
		s.put(glob, target, "AUTO_COMPRESS = FALSE OVERWRITE = TRUE")
		copies = append(copies, s.copyFolder(t, target))
	}
	return copies
}

func (s *script) copyFiles(t *mapping.Table, folder string, files []string) []string {
	var copies []string
	for batch := range slices.Chunk(files, maxFilesPerCopy) {
		for i, file := range batch {
			batch[i] = literal(file)
		}
		// Without LOAD_UNCERTAIN_FILES, a file that is older than the load history would be passed over.
		copies = append(copies, s.copyParquet(t, folder, "FILES = (\n    "+strings.Join(batch, ",\n    ")+"\n  )")+
			" LOAD_UNCERTAIN_FILES = TRUE")
	}
	return copies
}

func (s *script) copyFolder(t *mapping.Table, folder string) string {
	return s.copyParquet(t, folder, "PATTERN = '(.*/)?part-[^/]*[.]parquet'") + " FORCE = TRUE"
}

// copyParquet selects each column. Snowflake's documentation says that MATCH_BY_COLUMN_NAME fails on an
// empty string, and does not say that it parses JSON.
func (s *script) copyParquet(t *mapping.Table, folder, which string) string {
	values := make([]string, len(t.Columns))
	for i := range t.Columns {
		c := &t.Columns[i]
		field := "$1:" + quoted(c.Name)
		if !isPlain(c.Name) || strings.Contains(c.Name, "$") {
			field = "GET($1, " + literal(c.Name) + ")"
		}
		if values[i] = field + "::" + columnType(c); columnType(c) == "VARIANT" {
			values[i] = "PARSE_JSON(" + field + "::" + longText + ")"
		}
	}
	return fmt.Sprintf("COPY INTO %s FROM (\n  SELECT\n    %s\n  FROM %s)\n  %s\n  FILE_FORMAT = (FORMAT_NAME = %s) ON_ERROR = ABORT_STATEMENT",
		s.tableAndColumns(t), strings.Join(values, ",\n    "), at(folder), which, literal(s.object("BULKSHRED_PARQUET")))
}

// checkTotals writes a query for each table that fails unless the table agrees with the manifest.
func (s *script) checkTotals() {
	if s.Manifest == nil {
		return
	}
	s.comment("Each table must now hold the dataset and nothing else. If it held other rows, TRUNCATE it and run again.")
	for i := range s.mapping.Tables {
		t, entry := &s.mapping.Tables[i], &s.Manifest.Tables[i]
		totals := map[string]dataset.ColumnEntry{}
		for _, c := range entry.Columns {
			totals[c.Name] = c
		}
		checks := []string{expect("rows", "COUNT(*)", fmt.Sprint(entry.Rows))}
		for j := range t.Columns {
			checks = append(checks, columnChecks(&t.Columns[j], totals[t.Columns[j].Name])...)
		}
		s.statement("SELECT %s AS TABLE_NAME, ROW_COUNT,\n  %s AS MATCHES_MANIFEST\nFROM (\n"+
			"  SELECT COUNT(*) AS ROW_COUNT, ARRAY_TO_STRING(ARRAY_CONSTRUCT_COMPACT(\n    %s\n  ), '; ') AS DIFFERENCES\n  FROM %s\n)",
			literal(t.Name), failIf("DIFFERENCES <> ''", literal(t.Name+" differs from the manifest: ")+" || DIFFERENCES"),
			strings.Join(checks, ",\n    "), s.table(t))
	}
}

func columnChecks(c *mapping.Column, total dataset.ColumnEntry) []string {
	kind := columnType(c)
	if kind == "ARRAY" || kind == "OBJECT" || kind == "VARIANT" {
		return nil
	}
	name := identifier(c.Name)
	checks := []string{expect("nulls in "+c.Name, "COUNT(*) - COUNT("+name+")", fmt.Sprint(total.Nulls))}
	whole, _, _ := strings.Cut(strings.TrimPrefix(total.Sum, "-"), ".")
	switch {
	case total.Sum == "":
	case kind == "FLOAT":
		// Floats add up differently in a different order, and the manifest leaves out NaN and infinities.
		finite := fmt.Sprintf("IFF(ABS(%s) < 'inf'::FLOAT, %[1]s, 0)", name)
		sum := "COALESCE(SUM(" + finite + "), 0)"
		near := fmt.Sprintf("ABS(%s - %s::FLOAT) <= 1e-9 * COALESCE(SUM(ABS(%s)), 0)", sum, literal(total.Sum), finite)
		checks = append(checks, difference(near, "sum of "+c.Name, sum, total.Sum))
	case len(whole)+c.Spec.Type.Scale <= maxDigits && strings.Trim(total.Sum, "-.0123456789") == "":
		checks = append(checks, expect("sum of "+c.Name, "COALESCE(SUM("+name+"), 0)", total.Sum))
	}
	return checks
}

func expect(what, actual, want string) string {
	return difference(actual+" = "+want, what, actual, want)
}

func difference(agrees, what, actual, want string) string {
	return fmt.Sprintf("IFF(%s, NULL, %s || (%s) || %s)", agrees, literal(what+": "), actual, literal(", not "+want))
}
