// Package background does one step of some work while its caller prepares the next.
package background

// A Step runs functions one after another, each in a goroutine. The first error
// sticks, and no later function runs. The zero value is ready.
type Step struct {
	running chan error
	err     error
}

// Start waits for the function before, and starts f.
func (s *Step) Start(f func() error) {
	if s.Wait() == nil {
		running := make(chan error, 1)
		go func() { running <- f() }()
		s.running = running
	}
}

// Wait waits for the last function, and returns the first error.
func (s *Step) Wait() error {
	if s.running != nil {
		s.err, s.running = <-s.running, nil
	}
	return s.err
}
