package odps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-mr/troupe/internal/warehouse"
)

func (c call) addResource(ctx context.Context) error {
	r := warehouse.Resource{Kind: warehouse.Kind(strings.ToLower(c.parts[0])), Source: c.parts[1], Name: unquote(c.parts[2]), Comment: unquote(c.parts[3])}
	if r.Kind != warehouse.TableRef {
		r.Source = localPath(unquote(r.Source))
		r.Name = cmp.Or(r.Name, path.Base(r.Source))
	} else if s, err := c.w.Select(ctx, r.Source); err != nil {
		return err
	} else {
		r.Name = cmp.Or(r.Name, s.Name)
	}
	replace := c.parts[4] != ""
	existed, err := c.w.Add(ctx, r, replace)
	switch {
	case err != nil:
		return err
	case !existed:
		return c.say("OK: Resource '" + r.Name + "' have been created.")
	case replace:
		return c.say("OK: Resource '" + r.Name + "' have been updated.")
	default:
		return c.say("OK: Resource '" + r.Name + "' is unchanged.")
	}
}

func resourceTable(resources ...*warehouse.Resource) *answer {
	table := newTable("name", "type", "owner", "modified", "size", "source", "comment")
	for _, r := range resources {
		table.add(r.Name, string(r.Kind), r.Owner, r.Modified.UTC().Format(time.DateTime), strconv.FormatInt(r.Size, 10), r.Source, r.Comment)
	}
	return table
}

func (c call) listResources(ctx context.Context) error {
	w, err := warehouse.Open(c.w.Root(), cmp.Or(unquote(c.parts[0]), c.w.Project))
	if err != nil {
		return err
	}
	all, err := w.Resources(ctx)
	if err != nil {
		return err
	}
	var listed []*warehouse.Resource
	for _, r := range all {
		if matches, err := path.Match(strings.ReplaceAll(cmp.Or(unquote(c.parts[1]), "*"), "%", "*"), r.Name); err != nil {
			return fmt.Errorf("like %s: %w", c.parts[1], err)
		} else if matches {
			listed = append(listed, r)
		}
	}
	table := resourceTable(listed...)
	return c.tell(table, fmt.Sprintf("%s%d resources\n", table.grid(), len(listed)))
}

func (c call) describeResource(ctx context.Context) error {
	r, err := c.w.Resource(ctx, unquote(c.parts[0]))
	if err != nil {
		return err
	}
	table := resourceTable(r)
	return c.tell(table, table.grid())
}

func (c call) getResource(ctx context.Context) error {
	r, err := c.w.Resource(ctx, unquote(c.parts[0]))
	if err == nil {
		err = c.w.Get(ctx, r, localPath(unquote(c.parts[1])))
	}
	if err != nil {
		return err
	}
	return c.say("OK")
}

func (c call) dropResource(ctx context.Context) error {
	r, err := c.w.Resource(ctx, unquote(c.parts[0]))
	if errors.Is(err, warehouse.ErrNoResource) {
		return c.say("OK: there was no such resource.")
	} else if err == nil {
		err = c.w.DropResource(ctx, r)
	}
	if err != nil {
		return err
	}
	return c.say("OK")
}
