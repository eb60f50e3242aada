package cli

import (
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/internal/cli/display"
)

// format is the value of --output.
type format string

const (
	formatText format = "text"
	formatJSON format = "json"
)

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "text|json" }

func (f *format) Set(value string) error {
	if format(value) != formatText && format(value) != formatJSON {
		return errors.New("use text or json")
	}
	*f = format(value)
	return nil
}

func addOutputFlag(cmd *cobra.Command) *format {
	output := new(formatText)
	cmd.Flags().VarP(output, "output", "o", "output format")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{string(formatText), string(formatJSON)}, cobra.ShellCompDirectiveNoFileComp))
	return output
}

func printJSON[T any](screen *display.Screen, value T) error {
	encoded, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		screen.Print(string(encoded) + "\n")
	}
	return err
}

func addFileFlag(cmd *cobra.Command, required bool) *string {
	path := cmd.Flags().StringP("file", "f", "", "an EtcdCluster in YAML or JSON, or - for standard input")
	_ = cmd.MarkFlagFilename("file", "yaml", "yml", "json")
	if required {
		_ = cmd.MarkFlagRequired("file")
	}
	return path
}
