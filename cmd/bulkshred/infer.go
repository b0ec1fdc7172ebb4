package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bulkshred/bulkshred"
)

func (a *app) inspectCommand() *cobra.Command {
	var options bulkshred.InspectOptions
	command := &cobra.Command{
		Use:   "inspect INPUT...",
		Short: "Show a feed's paths, with counts, types and sample values",
		Example: `  bulkshred inspect feed.xml.gz
  bulkshred inspect archive/ --sample 100MB --json`,
		RunE: a.action(func(ctx context.Context, inputs []string) error {
			stop := a.showProgress()
			options.ReadOptions = a.read
			report, err := bulkshred.Inspect(ctx, inputs, options)
			if stop(); err != nil {
				return err
			}
			if a.json {
				return a.printJSON(report)
			}
			return report.WriteText(a.stdout)
		}),
	}
	addSurveyFlags(command, &options.Record, &options.Sample)
	addPolicyFlag(command, &options.OnError)
	a.addReadFlags(command)
	return command
}

func (a *app) inferCommand() *cobra.Command {
	var options bulkshred.InferOptions
	var table string
	command := &cobra.Command{
		Use:   "infer INPUT... [--xsd FILE]",
		Short: "Print a mapping for a feed, a schema or a config table",
		Example: `  bulkshred infer feed.xml.gz > feed.yaml
  bulkshred infer feed.xml.gz --record /orders/order --nested
  bulkshred infer --xsd camt.053.001.08.xsd
  bulkshred infer -m xml_config.csv`,
		RunE: a.action(func(ctx context.Context, inputs []string) error {
			if table != "" && (len(inputs)+len(options.XSD)+len(options.Roots) > 0 || options.Inference != bulkshred.Inference{}) {
				return usagef("-m prints that mapping as YAML, and takes no INPUT, --xsd or option of inference")
			}
			m, err := loadMapping(table)
			if table == "" {
				stop := a.showProgress()
				options.ReadOptions = a.read
				m, err = bulkshred.Infer(ctx, inputs, options)
				stop()
			}
			if err != nil {
				return err
			}
			return a.printText("mapping", string(m.YAML()))
		}),
	}
	flags := command.Flags()
	flags.StringArrayVar(&options.XSD, "xsd", nil, "take tables and types from this schema `FILE`; may be repeated")
	flags.StringArrayVar(&options.Roots, "root", nil, "the `NAME` of the schema's root element; may be repeated (default: each that no other contains)")
	flags.StringVarP(&table, "mapping", "m", "", "print this CSV config table as YAML")
	addInferenceFlags(command, &options.Inference)
	addPolicyFlag(command, &options.OnError)
	a.addReadFlags(command)
	return command
}
