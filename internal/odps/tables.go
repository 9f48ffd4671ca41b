package odps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"github.com/troupe-mr/troupe/internal/row"
	"github.com/troupe-mr/troupe/internal/warehouse"
)

// readRows is how many rows read prints, unless it is told.
const readRows = 10_000

var columnPattern = regexp.MustCompile(`(?is)^(\S+) (\w+(?: ?\([\d, ]+\))?)(?: comment (?:'[^']*'|"[^"]*"))?$`)

func parseColumns(list string) (schema row.Schema, err error) {
	for _, item := range row.SplitList(list) {
		m := columnPattern.FindStringSubmatch(item)
		if m == nil {
			return nil, fmt.Errorf("syntax error in the column %q; want a name and a type, with commas between columns", item)
		}
		name, nameErr := warehouse.Name("column", m[1])
		t, typeErr := row.ParseType(m[2])
		schema, err = append(schema, row.Column{Name: name, Type: t}), cmp.Or(err, nameErr, typeErr)
	}
	return schema, err
}

func (c call) createTable(ctx context.Context) error {
	columns, columnsErr := parseColumns(c.parts[2])
	partitions, partitionsErr := parseColumns(c.parts[3])
	if err := cmp.Or(columnsErr, partitionsErr); err != nil || len(columns) == 0 {
		return cmp.Or(err, errors.New("a table needs a column"))
	}
	if err := c.w.Create(ctx, c.parts[1], columns, partitions); err != nil && (c.parts[0] == "" || !errors.Is(err, fs.ErrExist)) {
		return err
	}
	return c.say("OK")
}

func (c call) dropTable(ctx context.Context) error {
	t, err := c.w.Table(ctx, c.parts[1])
	if err == nil {
		err = c.w.Drop(ctx, warehouse.Selection{Table: t})
	}
	if err != nil && (c.parts[0] == "" || !errors.Is(err, warehouse.ErrNoTable)) {
		return err
	}
	return c.say("OK")
}

func (c call) alterTable(ctx context.Context) error {
	s, err := c.w.Select(ctx, c.parts[0]+" "+c.parts[3])
	switch {
	case err != nil:
	case len(s.Values) == 0:
		err = errors.New("name a partition, as in partition (day='2024-01-31')")
	case strings.EqualFold(c.parts[1], "add"):
		err = c.w.AddPartition(ctx, s)
	default:
		err = c.w.Drop(ctx, s)
	}
	if err != nil && (c.parts[2] == "" || !errors.Is(err, warehouse.ErrNoPartition)) {
		return err
	}
	return c.say("OK")
}

func (c call) showTables(ctx context.Context) error {
	names, err := c.w.Tables(ctx)
	if err != nil {
		return err
	}
	return c.list(names)
}

func (c call) showPartitions(ctx context.Context) error {
	s, err := c.w.Select(ctx, c.parts[0])
	if err != nil {
		return err
	} else if len(s.Partitions) == 0 {
		return fmt.Errorf("the table %s has no partition columns", s.Table)
	}
	dirs, err := c.w.Dirs(ctx, s)
	if err != nil {
		return err
	}
	var names []string
	for _, dir := range dirs {
		pairs := s.PartitionOf(dir)
		for i, value := range pairs {
			pairs[i] = s.Partitions[i].Name + "=" + value
		}
		names = append(names, strings.Join(pairs, "/"))
	}
	return c.list(names)
}

func (c call) describeTable(ctx context.Context) error {
	s, err := c.w.Select(ctx, c.parts[0])
	if err != nil {
		return err
	}
	files, err := c.w.Files(ctx, s)
	if err != nil {
		return err
	}
	var size int64
	for _, file := range files {
		size += file.Size
	}
	table := newTable("column", "type", "partition")
	for i, column := range s.All() {
		table.add(column.Name, column.Type.String(), strconv.FormatBool(i >= len(s.Columns)))
	}
	table.Message = fmt.Sprintf("Table: %s\nLocation: %s\nSize: %d", s.Reference(), s.Dir, size)
	return c.tell(table, table.Message+"\n"+table.grid())
}

var errEnough = errors.New("enough rows")

func (c call) read(ctx context.Context) error {
	s, err := c.w.Select(ctx, c.parts[0]+" "+c.parts[2])
	if err != nil {
		return err
	}
	columns := s.All()
	if names := row.SplitList(c.parts[1]); len(names) > 0 {
		if columns, _, err = columns.Pick(names); err != nil {
			return fmt.Errorf("the table %s: %w", s.Table, err)
		}
	}
	limit, err := strconv.Atoi(cmp.Or(c.parts[3], strconv.Itoa(readRows)))
	if err != nil {
		return err
	}
	table := newTable(columns.Names()...)
	err = c.w.Scan(ctx, s, columns, func(values []row.Value) error {
		if table.More = len(table.Rows) == limit; table.More {
			return errEnough
		}
		cells := make([]*string, len(values))
		for i, v := range values {
			if !v.Null {
				cells[i] = new(string(columns[i].Type.AppendText(nil, v)))
			}
		}
		table.Rows = append(table.Rows, cells)
		return nil
	})
	if errors.Is(err, errEnough) {
		return c.tell(table, fmt.Sprintf("%sThese are the first %d rows; tunnel download gives them all.\n", table.grid(), limit))
	} else if err != nil {
		return err
	}
	return c.tell(table, table.grid())
}
