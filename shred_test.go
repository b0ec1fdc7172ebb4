package bulkshred_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkshred/bulkshred"
	"github.com/bulkshred/bulkshred/internal/verify/readback"
)

func TestFileNameThatIsNotUTF8(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("caf\xe9.xml", []byte("<d><r/></d>"), 0o600); err != nil {
		t.Skip("this file system refuses such names")
	}
	mapping, err := bulkshred.ParseMapping("m.yaml", []byte("tables: {t: {rows: /d/r, columns: {f: {meta: file}}}}"))
	if err != nil {
		t.Fatal(err)
	}
	out := filepath.Join(t.TempDir(), "out")
	for _, wantDone := range []int{1, 0} {
		result, err := bulkshred.Shred(t.Context(), []string{"."}, out, bulkshred.ShredOptions{Mapping: mapping})
		if err != nil || result.Sources.Done != wantDone || len(result.Warnings) > 0 {
			t.Fatalf("got %+v, %v", result, err)
		}
	}
	if got, err := readback.Load(t.Context(), out); err != nil || fmt.Sprint(got.Tables) != `[[[caf\xE9.xml]]]` {
		t.Errorf("got %v, %v", got, err)
	}
	if report, err := bulkshred.Verify(t.Context(), out, bulkshred.VerifyOptions{Inputs: []string{"."}}); err != nil || !report.OK || report.Sources.Read != 1 {
		t.Errorf("got %v, %v", report, err)
	}
}

func TestEachIntegerFindsItsPartition(t *testing.T) {
	m, err := bulkshred.ParseMapping("m", []byte(`tables: {t: {rows: /r/x, partition_by: [k], columns: {k: {path: "@k", type: int32}, n: {meta: position}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	keys, records := []string{"0", "4096", "-4096", "", "1", "0", "1"}, "" // some share a slot of the router's cache
	for _, k := range keys {
		records += `<x k="` + k + `"/>`
	}
	out, stdin := t.TempDir(), strings.NewReader("<r>"+strings.Repeat(records, 3)+"</r>")
	if _, err := bulkshred.Shred(t.Context(), []string{"-"}, out, bulkshred.ShredOptions{Mapping: m, Format: "csv", ReadOptions: bulkshred.ReadOptions{Stdin: stdin}}); err != nil {
		t.Fatal(err)
	}
	for folder, want := range map[string]string{
		"0": "0,1 0,6 0,8 0,13 0,15 0,20", "1": "1,5 1,7 1,12 1,14 1,19 1,21", "4096": "4096,2 4096,9 4096,16",
		"-4096": "-4096,3 -4096,10 -4096,17", "__HIVE_DEFAULT_PARTITION__": ",4 ,11 ,18",
	} {
		files, _ := filepath.Glob(filepath.Join(out, "t", "k="+folder, "*"))
		if len(files) != 1 {
			t.Fatalf("%s has %q", folder, files)
		}
		if text, err := os.ReadFile(files[0]); err != nil || strings.Join(strings.Fields(string(text)), " ") != "k,n "+want {
			t.Errorf("%s has %q, %v", folder, text, err)
		}
	}
}
