// Package ui serves the page of troupe ui. The page only reads: nothing on it changes a job.
package ui

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/troupe-mr/troupe/client"
)

//go:embed page
var files embed.FS

// policy keeps the page from loading anything from elsewhere, and from taking any text for markup.
const policy = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Serve serves on loopback until ctx ends. It first gives ready the address, which holds a new token.
func Serve(ctx context.Context, c *client.Client, port int, ready func(url string) error) error {
	if _, err := c.Jobs(ctx, 0); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return fmt.Errorf("%w; choose another --port, or leave it out", err)
	}
	defer listener.Close()
	page, err := fs.Sub(files, "page")
	if err != nil {
		return err
	}
	mux, token := newAPI(c), rand.Text()
	mux.Handle("GET /", http.FileServerFS(page))
	server := &http.Server{Handler: guard(token, mux), ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	if err := ready(fmt.Sprintf("http://%s/%s/", listener.Addr(), token)); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

// guard takes the token from the path, not from a cookie, which a browser would also send to other ports of this machine.
func guard(token string, next http.Handler) http.Handler {
	next = http.StripPrefix("/"+token, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": policy, "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store",
		} {
			w.Header().Set(name, value)
		}
		switch given, _, slash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/"); {
		case subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1:
			http.Error(w, "open the whole address that troupe ui printed; it has a new token at each start", http.StatusForbidden)
		case !slash:
			http.Redirect(w, r, "/"+token+"/", http.StatusFound)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
