package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/bulkshred/bulkshred"
)

const planUsage = "the plan: a `FILE`, a URL, or - for standard input"

func (a *app) planCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan INPUT... -o OUT [-m MAPPING]",
		Short: "Divide a backfill into tasks for many machines",
		Long: `Divide a backfill into tasks, and print the plan as JSON. Small files are grouped, and a large
plain file is cut into byte ranges. Sources that the dataset has are left out.

Run each task with 'bulkshred shred --plan FILE --task N', and then 'bulkshred commit --plan FILE'.`,
		Example: `  bulkshred plan archive/ -m orders.yaml -o /shared/orders > plan.json
  bulkshred plan s3://raw/orders/ -m orders.yaml -o s3://lake/orders --save s3://lake/plans/orders.json`,
	}
	var options bulkshred.PlanOptions
	flags := a.addShredFlags(command)
	command.Flags().Var(size(&options.TaskSize), "task-size", "stored bytes that a task reads, at most about (default 1GB)")
	command.Flags().BoolVar(&options.ExactCuts, "exact-cuts", false, "scan each file that is cut, even if its head suggests that a guess will do")
	save := command.Flags().String("save", "", "also write the plan to this `FILE` or URL")
	_ = command.Flags().MarkHidden("dry-run") // the flag was just added
	command.RunE = a.action(func(ctx context.Context, inputs []string) (err error) {
		stop := a.showProgress()
		var backfill *bulkshred.Backfill
		if options.ShredOptions, err = a.shredOptions(flags); err == nil {
			backfill, err = bulkshred.Plan(ctx, inputs, flags.out, options)
		}
		if stop(); err == nil && *save != "" {
			err = backfill.Save(ctx, *save)
		}
		if err != nil {
			return err
		}
		return a.printPlan(backfill)
	})
	return command
}

func (a *app) printPlan(backfill *bulkshred.Backfill) error {
	text, err := backfill.JSON()
	if err != nil {
		return err
	}
	a.printed = true
	if _, err := a.stdout.Write(text); err != nil || a.quiet {
		return err
	}
	planned, alreadyDone := backfill.Sources()
	line := fmt.Sprintf("Planned %s for %s.", count(int64(backfill.Tasks()), "task"), count(int64(planned), "source"))
	if alreadyDone > 0 {
		line += fmt.Sprintf(" Left out %s that the dataset has.", count(int64(alreadyDone), "source"))
	}
	fmt.Fprintln(a.stderr, line)
	return nil
}

func (a *app) commitCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "commit --plan FILE",
		Short: "Publish the tasks of a plan",
		Long: `Publish one attempt of each task of a plan, or name the tasks that are missing.
Byte ranges whose cuts prove wrong are read again here. Repeating the command is always safe.`,
		Example: "  bulkshred commit --plan plan.json",
		Args:    expect(cobra.NoArgs, "commit takes no inputs; name the plan with --plan FILE"),
	}
	location := command.Flags().String("plan", "", planUsage)
	skipFailed := command.Flags().Bool("skip-failed", false, "list the sources of missing or failed tasks as rejects, and publish the rest")
	command.RunE = a.action(func(ctx context.Context, _ []string) error {
		backfill, err := loadPlan(ctx, command, *location)
		if err != nil {
			return err
		}
		stop := a.showProgress()
		result, err := bulkshred.Commit(ctx, backfill, bulkshred.CommitOptions{TaskOptions: a.taskOptions(), SkipFailed: *skipFailed})
		if stop(); err != nil {
			return err
		}
		if result.Repaired > 0 && !a.quiet {
			fmt.Fprintf(a.stderr, "Read %s again, as a cut was wrong. 'bulkshred plan --exact-cuts' avoids that.\n", count(int64(result.Repaired), "range"))
		}
		return a.report(&result.Result, nil)
	})
	return command
}

func loadPlan(ctx context.Context, command *cobra.Command, location string) (*bulkshred.Backfill, error) {
	if location == "" {
		return nil, usagef("name the plan with --plan FILE, from `bulkshred plan`")
	}
	if location != "-" {
		return bulkshred.LoadPlan(ctx, location)
	}
	data, err := io.ReadAll(command.InOrStdin())
	if err != nil {
		return nil, err
	}
	return bulkshred.ParsePlan("standard input", data)
}
