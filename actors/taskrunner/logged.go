package taskrunner

import (
	"context"
	"io"

	"github.com/rs/zerolog"

	"github.com/troupe-mr/troupe/internal/tasklog"
	"github.com/troupe-mr/troupe/messages"
)

// LaunchLogged is Launch that also keeps what the process prints in a directory. Output may be nil.
func (c Command) LaunchLogged(ctx context.Context, order *messages.RunAttempt, dir string, log zerolog.Logger) (*Process, error) {
	kept := tasklog.NewWriter(dir, messages.NodeOf(order.GetTracker()))
	begin := func(id *messages.AttemptID) { kept.Begin(id.Label(order.GetJob())) }
	if begin(order.GetLaunch().GetAttempt()); c.Output == nil {
		c.Output = kept
	} else {
		c.Output = io.MultiWriter(kept, c.Output)
	}
	process, err := c.Launch(ctx, order)
	if err != nil {
		return nil, err
	}
	return &Process{Stream: process.Stream, Begin: begin, Wait: func() error {
		defer func() {
			if err := kept.Close(); err != nil {
				log.Warn().Err(err).Str("job", order.GetJob()).Msg("could not store a task's log")
			}
		}()
		return process.Wait()
	}}, nil
}
