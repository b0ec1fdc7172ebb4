package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBackfillFromTheCommandLine(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"m.yaml": "tables: {t: {rows: /r/x, columns: {v: {path: ., type: int32}}}}",
		"0.xml":  "<r><x>0</x></r>", "1.xml": "<r><x>1</x></r>", "2.xml": "<r><x>2</x></r>", "3.xml": "<r><x>3</x><x>bad</x></r>",
	} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	call := func(code int, message string, args ...string) string {
		t.Helper()
		var stdout, stderr strings.Builder
		if got := run(args, &stdout, &stderr); got != code || !strings.Contains(stderr.String(), message) {
			t.Fatalf("%q gives %d, %q; want %d, %q", args, got, &stderr, code, message)
		}
		return stdout.String()
	}
	for _, name := range taskVariables {
		t.Setenv(name, "")
	}
	plan, _ := filepath.Abs("plan.json")
	planning := []string{"plan", "*.xml", "-m", "m.yaml", "-o", "out", "--task-size", "16", "--on-error", "skip-record", "--save"}
	call(exitUsage, "m.yaml is in the way", append(planning, "m.yaml")...)
	for _, folder := range []string{"plans/", ".", "s3://bucket", "s3://bucket/plans/"} {
		call(exitUsage, "a plan is a file", append(planning, folder)...)
	}
	var printed struct{ Tasks []any }
	if err := json.Unmarshal([]byte(call(exitDone, "Planned 4 tasks for 4 sources.", append(planning, plan)...)), &printed); err != nil || len(printed.Tasks) != 4 {
		t.Fatal(printed, err)
	}

	t.Chdir(t.TempDir()) // tasks run elsewhere
	call(exitUsage, "--task N", "shred", "--plan", plan)
	call(exitUsage, "needs --plan", "shred", "--task", "0")
	call(exitUsage, "no task 4", "shred", "--plan", plan, "--task", "4")
	call(exitUsage, "give --format to", "shred", "--plan", plan, "--task", "0", "--format", "csv")
	call(exitFailed, "missing tasks: 0-3;", "commit", "--plan", plan)
	for i, name := range taskVariables {
		number := string(rune('0' + i))
		t.Setenv(name, number)
		call(exitDone, "Task "+number+" read 1 record", "shred", "--plan", plan, "--workers", "1")
		t.Setenv(name, "")
	}
	call(exitDone, "with 1 reject", "shred", "--plan", plan, "--task", "3")
	call(exitDone, "was done already", "shred", "--plan", plan, "--task", "3")
	call(exitRejects, "Read 5 records from 4 sources", "commit", "--plan", plan)
	call(exitDone, "", "verify", filepath.Join(filepath.Dir(plan), "out"))
	call(exitRejects, "Skipped 4 sources", "commit", "--plan", plan)
	call(exitUsage, "--plan FILE", "commit", plan)
	call(exitUsage, "--plan FILE", "commit")

	t.Chdir(filepath.Dir(plan))
	call(exitDone, "Left out 4 sources", append(planning, plan)...)
	call(exitUsage, "the plan has no tasks", "shred", "--plan", plan, "--task", "0")
}
