package jobtracker

import (
	"context"
	"math"
	"time"

	"github.com/rs/zerolog"
)

// A patience is how many tries an error is worth.
type patience int

const (
	giveUp  patience = 1
	aWhile  patience = 6
	forever patience = math.MaxInt

	firstBackOff = 250 * time.Millisecond
	maxBackOff   = 10 * time.Second
)

// persist rides out a failure of a cluster's storage. An embedded job has its client to tell at once.
func (j *jobActor) persist(ctx context.Context, log zerolog.Logger, try func() (patience, error)) error {
	for tries, backOff := patience(1), firstBackOff; ; tries, backOff = tries+1, min(2*backOff, maxBackOff) {
		worth, err := try()
		if err == nil || tries >= worth || j.config.Registry == nil {
			return err
		}
		log.Warn().Err(err).Str("job", j.id).Msg("the job is held up by its storage")
		select {
		case <-time.After(backOff):
		case <-ctx.Done():
			return err
		}
	}
}
