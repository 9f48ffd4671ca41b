// Package odps runs the statements of MaxCompute's client, odpscmd: jar, resources, tables and tunnel.
package odps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/warehouse"
)

// A Shell runs statements, one after another.
type Shell struct {
	// Options say where the warehouse is, and Forwarded says the same to each jar.
	Options   client.Options
	Forwarded []string
	Out       io.Writer
	// JSON has each statement print one line of JSON.
	JSON bool

	opened *warehouse.Warehouse
}

// warehouse is that of the cluster, if one is named, even for an embedded run.
func (s *Shell) warehouse(ctx context.Context) (*warehouse.Warehouse, error) {
	if s.opened != nil {
		return s.opened, nil
	}
	properties, err := config.Load(s.Options.ConfFiles, s.Options.Properties)
	if err != nil {
		return nil, err
	}
	settings, err := properties.Settings()
	if err != nil {
		return nil, err
	}
	root := settings.Warehouse
	if root == "" {
		home, err := client.Home(ctx, s.Options)
		if err != nil {
			return nil, err
		}
		root = warehouse.In(home)
	}
	s.opened, err = warehouse.Open(root, settings.Project)
	return s.opened, err
}

// A call is a statement, with the parts that its form has picked out.
type call struct {
	*Shell
	w     *warehouse.Warehouse
	parts []string
}

type form struct {
	usage   string
	pattern func() *regexp.Regexp // compiled late, as every start of troupe would pay
	run     func(call, context.Context) error
}

// In a pattern, WORD is a word with any quotes, and TABLE a table with any partition.
func newForm(usage, pattern string, run func(call, context.Context) error) form {
	pattern = strings.NewReplacer("WORD", `("[^"]*"|'[^']*'|\S+)`, "TABLE", `([^\s(/]+(?:/\S+| partition ?\(.*?\))?)`).Replace(pattern)
	return form{usage, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?is)^` + pattern + `$`) }), run}
}

var forms = []form{
	newForm("jar [OPTIONS] CLASS [ARGS]", `jar (.+)`, func(c call, ctx context.Context) error { return c.Jar(ctx, wordsOf(c.parts[0])) }),
	newForm("use PROJECT", `use WORD`, call.use),
	newForm("set NAME=VALUE", `set ([^\s=]+) ?= ?(.*)`, call.set),
	newForm("create table [if not exists] TABLE (COLUMN TYPE, ...) [partitioned by (COLUMN TYPE, ...)]",
		`create table (if not exists )?([^\s(]+) ?\((.*?)\)(?: ?comment '[^']*')?(?: ?partitioned by ?\((.*?)\))?`, call.createTable),
	newForm("drop table [if exists] TABLE", `drop table (if exists )?([^\s(/]+)`, call.dropTable),
	newForm("alter table TABLE add|drop [if [not] exists] partition (COLUMN='VALUE', ...)",
		`alter table ([^\s(/]+) (add|drop) (if (?:not )?exists )?(partition ?\(.+\))`, call.alterTable),
	newForm("show tables", `(?:show|list|ls) tables`, call.showTables),
	newForm("show partitions TABLE", `(?:show|list|ls) partitions TABLE`, call.showPartitions),
	newForm("read TABLE [(COLUMN, ...)] [partition (COLUMN='VALUE', ...)] [ROWS]", `read ([^\s(]+) ?(?:\(([^)]*)\))? ?(partition ?\(.*\))?(?: ?\b(\d{1,18}))?`, call.read),
	newForm(uploadUsage, `tunnel (?:upload|u) (.+)`, call.upload),
	newForm(downloadUsage, `tunnel (?:download|d) (.+)`, call.download),
	newForm("add file|jar|py|archive PATH [as NAME] [comment 'TEXT'] [-f]", `add (file|jar|py|archive) WORD(?: as WORD)?(?: comment WORD)?( -f)?`, call.addResource),
	newForm("add table TABLE [partition (COLUMN='VALUE', ...)] [as NAME] [comment 'TEXT'] [-f]", `add (table) TABLE(?: as WORD)?(?: comment WORD)?( -f)?`, call.addResource),
	newForm("list resources [in PROJECT] [like 'PREFIX*']", `(?:show|list|ls) resources(?: in WORD)?(?: like WORD)?`, call.listResources),
	newForm("desc resource NAME", `desc(?:ribe)? resource WORD`, call.describeResource),
	newForm("desc TABLE", `desc(?:ribe)? (?:table )?TABLE`, call.describeTable),
	newForm("get resource NAME PATH", `get resource WORD WORD`, call.getResource),
	newForm("drop resource NAME", `drop resource WORD`, call.dropResource),
}

// Usage lists the statements that start with a word, or all of them.
func Usage(verb string) (text string) {
	for _, f := range forms {
		if strings.HasPrefix(f.usage, strings.ToLower(verb)+" ") || verb == "" {
			text += "  " + f.usage + ";\n"
		}
	}
	return text
}

func match(statement Statement) (form, []string, error) {
	for _, f := range forms {
		if m := f.pattern().FindStringSubmatch(statement.Text); m != nil {
			return f, m[1:], nil
		}
	}
	verb, _, _ := strings.Cut(statement.Text, " ")
	return form{}, nil, fmt.Errorf("line %d: syntax error in %.200q; want a semicolon after each statement, and one of these:\n%s",
		statement.Line, statement.Text, strings.TrimRight(cmp.Or(Usage(verb), Usage("")), "\n"))
}

// Run runs a script up to its first error. One with a statement of no known form is not begun.
func (s *Shell) Run(ctx context.Context, script string) error {
	statements, err := Split(script)
	if err != nil && err != ErrUnfinished { //nolint:errorlint // Wrapped, it is an open quote.
		return err
	}
	for _, statement := range statements {
		if _, _, err := match(statement); err != nil {
			return err
		}
	}
	for _, statement := range statements {
		f, parts, _ := match(statement)
		w, err := s.warehouse(ctx)
		if err = cmp.Or(ctx.Err(), err); err == nil {
			err = f.run(call{s, w, parts}, ctx)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", statement.Line, err)
		}
	}
	return nil
}

func (c call) use(context.Context) (err error) {
	w, err := warehouse.Open(c.w.Root(), unquote(c.parts[0]))
	if err == nil {
		c.opened = w
	}
	return err
}

func (c call) set(context.Context) error {
	if name := config.Canonical(c.parts[0]); name == config.Project || name == config.Warehouse {
		return errors.New("choose the project with use, and the warehouse on the command line")
	}
	config.Properties(c.Options.Properties).Set(c.parts[0], unquote(c.parts[1]))
	return nil
}
