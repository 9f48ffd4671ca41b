package e2e_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/troupe-mr/troupe/internal/services"
)

var screenshots = flag.String("screenshots", "", "write a picture of each view of the page to this directory")

// A browser is headless Chromium on a page of troupe ui. Any error of the page's, and any request to elsewhere, fails the test.
type browser struct {
	*testing.T
	tab context.Context //nolint:containedctx // It is how chromedp names a tab.
	url string
}

func (u *user) openPage() *browser {
	u.Helper()
	path, err := services.Chromium()
	services.Require(u.T, err)
	server := u.start("troupe", "ui")
	u.Cleanup(func() { _ = server.Wait() })
	eventually(u.T, "troupe ui prints its address", func() bool { return strings.HasSuffix(server.stdout.String(), "\n") })

	b := &browser{T: u.T, url: strings.TrimSpace(server.stdout.String())}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	allocator, closeBrowser := chromedp.NewExecAllocator(context.WithoutCancel(u.Context()), options...)
	tab, closeTab := chromedp.NewContext(allocator)
	var faults sync.Map
	u.Cleanup(func() {
		closeTab()
		closeBrowser()
		for fault := range faults.Range {
			u.Error(fault)
		}
	})
	b.tab = tab
	b.do(chromedp.EmulateViewport(1280, 800))
	b.watch(func(fault string) { faults.Store(fault, true) })
	b.do(chromedp.Navigate(b.url))
	return b
}

func (b *browser) watch(fault func(string)) {
	check(b.T, chromedp.Listen(b.tab, func(event any) {
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			fault(e.ExceptionDetails.Text + " " + e.ExceptionDetails.Exception.Description)
		case *log.EventEntryAdded:
			if e.Entry.Source == "security" {
				fault(e.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(e.Request.URL, b.url) {
				fault("the page loads " + e.Request.URL)
			}
		}
	}))
}

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	check(b.T, chromedp.Do(b.tab, actions...))
}

func (b *browser) eval(script string) string {
	b.Helper()
	result, err := chromedp.Run(b.tab, chromedp.Evaluate[string]("String("+script+")"))
	check(b.T, err)
	return result
}

func (b *browser) click(selector string) {
	b.Helper()
	eventually(b.T, "there is a "+selector, func() bool {
		return b.eval(fmt.Sprintf("document.querySelector(%q)?.click() ?? !!document.querySelector(%[1]q)", selector)) == "true"
	})
}

// shows waits until the page has each text, without being loaded again.
func (b *browser) shows(texts ...string) {
	b.Helper()
	var page string
	defer func() {
		if b.Failed() {
			b.Logf("the page has:\n%.3000s", page)
		}
	}()
	for _, text := range texts {
		eventually(b.T, "the page shows "+text, func() bool {
			page = b.eval(`document.body.innerText + [...document.querySelectorAll("canvas")].map((c) => c.ariaLabel)`)
			return strings.Contains(page, text)
		})
	}
}

func (b *browser) photograph(name string) {
	b.Helper()
	if *screenshots != "" {
		picture, err := chromedp.Run(b.tab, chromedp.FullScreenshot(100))
		check(b.T, err)
		check(b.T, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
	}
}
