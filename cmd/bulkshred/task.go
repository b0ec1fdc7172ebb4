package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bulkshred/bulkshred"
)

// taskVariables are where Kubernetes, AWS Batch and Slurm put the index of an array's job.
var taskVariables = []string{"JOB_COMPLETION_INDEX", "AWS_BATCH_JOB_ARRAY_INDEX", "SLURM_ARRAY_TASK_ID"}

func (a *app) taskOptions() bulkshred.TaskOptions {
	return bulkshred.TaskOptions{Workers: a.read.Workers, ChunkSize: a.read.ChunkSize, Memory: a.read.Memory, Progress: a.read.Progress}
}

// taskFlags turn shred into one task of a plan.
type taskFlags struct {
	command *cobra.Command
	plan    string
	task    int
}

func addTaskFlags(command *cobra.Command) *taskFlags {
	f := &taskFlags{command: command}
	command.Flags().StringVar(&f.plan, "plan", "", "run one task of "+planUsage)
	command.Flags().IntVar(&f.task, "task", 0, "the task's number `N`, from 0 (default: "+strings.Join(taskVariables, ", ")+")")
	return f
}

func (f *taskFlags) given() bool {
	return f.command.Flags().Changed("plan") || f.command.Flags().Changed("task")
}

// number checks the call, and returns the task that it means.
func (f *taskFlags) number(inputs []string) (int, error) {
	fixed := slices.Clone(inputs)
	f.command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Name != "plan" && flag.Name != "task" {
			fixed = append(fixed, "--"+flag.Name)
		}
	})
	switch {
	case f.plan == "":
		return 0, usagef("a task needs --plan FILE, from `bulkshred plan`")
	case len(fixed) > 0:
		return 0, usagef("the plan fixes a task's inputs and options; give %s to `bulkshred plan` instead", fixed[0])
	case f.command.Flags().Changed("task"):
		return f.task, nil
	}
	for _, name := range taskVariables {
		if text := os.Getenv(name); text != "" {
			n, err := strconv.Atoi(strings.TrimSpace(text))
			if err != nil {
				return 0, usagef("%s is %q, which is not a task's number", name, text)
			}
			return n, nil
		}
	}
	return 0, usagef("name the task with --task N, or set one of %s", strings.Join(taskVariables, ", "))
}

// runTask ends with 0 despite rejects, since schedulers retry any other code. The commit reports them.
func (a *app) runTask(ctx context.Context, f *taskFlags, inputs []string) error {
	n, err := f.number(inputs)
	if err != nil {
		return err
	}
	backfill, err := loadPlan(ctx, f.command, f.plan)
	if err != nil {
		return err
	}
	stop := a.showProgress()
	r, err := bulkshred.ShredTask(ctx, backfill, n, a.taskOptions())
	if stop(); err != nil {
		return fmt.Errorf("task %d: %w", n, err)
	}
	if r.Doubt != "" {
		fmt.Fprintf(a.stderr, "warning: task %d is left to the commit, since a wrong cut may have caused this: %s\n", n, r.Doubt)
	}
	switch {
	case a.json:
		return a.printJSON(r)
	case a.quiet || r.Doubt != "":
	case r.AlreadyDone:
		fmt.Fprintf(a.stderr, "Task %d was done already.\n", n)
	default:
		fmt.Fprintf(a.stderr, "Task %d read %s, with %s: %s of XML in %.2f s.\n",
			n, count(r.Records, "record"), count(r.Rejects, "reject"), byteCount(r.XMLBytes), r.Seconds)
	}
	return nil
}
