package shuffle

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
)

// Listener goes under TLS, which writes 16 KiB a call. It lets the Handler send many such records in one.
type Listener struct{ net.Listener }

// Accept implements net.Listener.
func (l Listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &batchConn{Conn: conn}, nil
}

type connKey struct{}

// ConnContext is for the http.Server that serves a Listener.
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		return context.WithValue(ctx, connKey{}, secure.NetConn())
	}
	return ctx
}

type batchConn struct {
	net.Conn
	mu   sync.Mutex
	held []byte // not nil during a batch
}

func (c *batchConn) Write(b []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held == nil {
		return c.Conn.Write(b)
	}
	c.held = append(c.held, b...)
	return len(b), nil
}

// batch gathers in buffer what write sends on a request's connection, and then sends that.
func batch(ctx context.Context, buffer []byte, write func() error) error {
	c, ok := ctx.Value(connKey{}).(*batchConn)
	if !ok {
		return write()
	}
	c.mu.Lock()
	c.held = buffer[:0]
	c.mu.Unlock()
	writeErr := write()

	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.Conn.Write(c.held)
	c.held = nil
	return errors.Join(writeErr, err)
}
