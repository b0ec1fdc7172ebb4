package bulkshred_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bulkshred/bulkshred"
	"github.com/bulkshred/bulkshred/internal/xmlgen"
)

// stretch puts long comments before some start tags, which carries a small document past the limits on
// how much is held back or looked through.
func stretch(xml string, r *rand.Rand) string {
	tags := regexp.MustCompile(`<(\w+:)?(g|sub|head|tail|r|rr|v|l)[\s>/]`).FindAllStringIndex(xml, -1)
	for _, tag := range slices.Backward(tags) {
		if before := xml[:tag[0]]; r.IntN(len(tags)) < 3 && strings.HasSuffix(strings.TrimSpace(before), ">") {
			xml = before + "<!--" + strings.Repeat(" ", []int{300 << 10, 1100 << 10, 5 << 20, 9 << 20}[r.IntN(4)]) + "-->" + xml[tag[0]:]
		}
	}
	return xml
}

func TestStretchedDocumentsPassTheAudit(t *testing.T) {
	const cases = 12
	audited, in, out := 0, filepath.Join(t.TempDir(), "in.xml"), t.TempDir()
	for seed := range cases {
		c := xmlgen.Cases().Example(seed)
		mapping, err := bulkshred.ParseMapping("mapping", []byte(c.Mapping))
		if err := errors.Join(err, os.WriteFile(in, []byte(stretch(c.XML, rand.New(rand.NewPCG(uint64(seed), 0)))), 0o666)); err != nil {
			t.Fatal(err)
		}
		for _, m := range []*bulkshred.Mapping{mapping, nil} {
			result, err := bulkshred.Shred(t.Context(), []string{in}, out, bulkshred.ShredOptions{Mapping: m, Overwrite: true})
			if _, refused := errors.AsType[*bulkshred.DataError](err); refused && m != nil {
				continue // a value does not fit, or now comes too late
			} else if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			if m == nil && len(result.Unmapped) > 0 {
				t.Errorf("seed %d: inference leaves out %v", seed, result.Unmapped)
			}
			if report, err := bulkshred.Verify(t.Context(), out, bulkshred.VerifyOptions{}); err != nil || !report.OK {
				t.Errorf("seed %d, inferred %v: %v %v", seed, m == nil, report, err)
			}
			audited++
		}
	}
	if audited < cases*3/2 {
		t.Errorf("only %d runs were audited", audited)
	}
}
