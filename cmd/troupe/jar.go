package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/troupe-mr/troupe/client/console"
	"github.com/troupe-mr/troupe/internal/cli"
	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/odps"
)

const (
	jarUsage = `Usage:
  troupe jar [OPTIONS] CLASS [ARGS]

Example:
  troupe jar -classpath bin/examples WordCount wc_in wc_out

Options, each with one dash or two:
`
	runUsage = `Usage:
  troupe run [FILE | -e STATEMENTS] [OPTIONS]

With neither, it reads standard input, and on a terminal is a console.

Example:
  troupe run -e "create table words (word string); tunnel upload words.csv words; read words 10"

Statements:
%s
Options:
%s`
)

func addProjectFlag(flags *console.Flags) {
	flags.Set.Func("project", "the `name` of the project to start in (default: default)", func(name string) error {
		flags.Options.Properties[config.Project] = name
		return nil
	})
}

func jarCommand() *cobra.Command {
	return jobCommand(&cobra.Command{Use: "jar", Short: "Run a job of a Go program as MaxCompute runs a jar's"}, func() *console.Flags { return jarFlags().Flags }, runJar)
}

func jarFlags() *odps.JarFlags {
	flags := odps.NewJarFlags()
	addProjectFlag(flags.Flags)
	return flags
}

func runJar(ctx context.Context, line []string) error {
	flags := jarFlags()
	rest, err := flags.Parse(line)
	if err != nil {
		return err
	} else if flags.Help {
		fmt.Print(jarUsage, flags.Usage())
		return nil
	}
	shell := &odps.Shell{Options: flags.Options, Out: os.Stdout}
	flags.Options.ConfFiles = nil // the shell has them
	err = shell.RunJar(ctx, flags, rest[0], rest[1:])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == cli.ExitUsage {
		return cli.Usage(err)
	}
	return err
}

func runCommand() *cobra.Command {
	return jobCommand(&cobra.Command{Use: "run", Short: "Run MaxCompute's statements: jar, resources, tables and tunnel"}, func() *console.Flags { return runFlags(new(string)) }, runStatements)
}

func runFlags(statements *string) *console.Flags {
	flags := console.NewFlags("troupe run", func(s *pflag.FlagSet) { s.StringVarP(statements, "execute", "e", "", "run these `statements`") })
	addProjectFlag(flags)
	return flags
}

func runStatements(ctx context.Context, line []string) error {
	var statements string
	flags := runFlags(&statements)
	files, err := flags.Parse(line)
	shell := &odps.Shell{Options: flags.Options, Forwarded: odps.Forwarded(flags.Set), Out: os.Stdout, JSON: flags.JSON}
	inline := flags.Set.Changed("execute")
	switch {
	case err != nil:
		return err
	case flags.Help:
		fmt.Printf(runUsage, odps.Usage(""), flags.Usage())
		return nil
	case flags.Explain || flags.Replaying():
		return cli.Usage(errors.New("the other statements would still run; give --explain or --replay to one jar statement, or to troupe jar"))
	case len(files) > 1 || len(files) > 0 && inline:
		return cli.Usage(errors.New("name one file, or give the statements in quotes after -e"))
	case inline:
		return shell.Run(ctx, statements)
	case len(files) == 0 && term.IsTerminal(int(os.Stdin.Fd())):
		return shell.Console(ctx)
	}
	source := os.Stdin
	if len(files) > 0 {
		if source, err = os.Open(files[0]); err != nil {
			return err
		}
		defer source.Close()
	}
	script, err := io.ReadAll(transform.NewReader(source, unicode.BOMOverride(transform.Nop)))
	if err == nil {
		err = shell.Run(ctx, string(script))
	}
	if err != nil {
		return fmt.Errorf("%s, %w", source.Name(), err)
	}
	return nil
}
