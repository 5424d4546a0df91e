package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/manifest"
	"github.com/quartzite/quartzite/scheduler"
)

const (
	// Of a response, the first keptBytes go to the run's log, and the connection is closed after readBytes.
	keptBytes = 8 << 10
	readBytes = 1 << 20

	mostRedirects = 10
	factPrefix    = "X-Quartz-"
)

// passing are the client errors that a later attempt may not meet. A server that honours Idempotency-Key
// answers 409 while it is still busy with an earlier attempt.
var passing = []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests}

type clients struct{ pooled, unpooled *http.Client }

func newClients() clients {
	pooled := http.DefaultTransport.(*http.Transport).Clone()
	pooled.MaxIdleConnsPerHost, pooled.MaxResponseHeaderBytes = pooled.MaxIdleConns, readBytes
	unpooled := pooled.Clone()
	unpooled.DisableKeepAlives = true
	return clients{&http.Client{Transport: pooled, CheckRedirect: checkRedirect}, &http.Client{Transport: unpooled, CheckRedirect: checkRedirect}}
}

// forJob keeps at-most-once jobs off reused connections: if one of those breaks, net/http sends a request
// that has an idempotency key again.
func (c clients) forJob(job *manifest.Job) *http.Client {
	if job.AtMostOnce {
		return c.unpooled
	}
	return c.pooled
}

// call is an HTTP job.
type call struct {
	*manifest.Request
	client *http.Client
}

func (c *call) run(ctx context.Context, run *scheduler.RunInfo) error {
	request, err := http.NewRequestWithContext(ctx, c.Method, c.URL.String(), strings.NewReader(c.Body))
	if err != nil {
		return c.failure(ctx, err)
	}
	request.Header.Set("User-Agent", "quartzctl")
	request.Header.Set("Idempotency-Key", run.FireID)
	maps.Copy(request.Header, c.Header)
	request.Host = cmp.Or(c.Header.Get("Host"), request.Host)
	for _, fact := range facts(run) {
		if fact.value != "" {
			request.Header.Set(factPrefix+strings.ReplaceAll(fact.name, "_", "-"), fact.value)
		}
	}
	response, err := c.client.Do(request)
	if err != nil {
		return c.failure(ctx, err)
	}
	defer response.Body.Close()

	code := response.StatusCode
	status := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", code, http.StatusText(code)))
	body, err := io.ReadAll(io.LimitReader(response.Body, readBytes))
	text := hideSecrets(c.Request, string(body))
	fmt.Fprintf(run.Output(), "%s\n%s", status, text[:min(len(text), keptBytes)])
	if len(text) > keptBytes || err != nil {
		fmt.Fprint(run.Output(), "\n[the rest of the response is not kept]")
	}
	switch {
	case code/100 == 2:
		return nil
	case code/100 == 4 && !slices.Contains(passing, code):
		return scheduler.Permanent(errors.New(status))
	}
	return errors.New(status)
}

// failure returns an error without the URL that net/http puts in it.
func (c *call) failure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if refused, ok := errors.AsType[refusedRedirect](err); ok {
		return scheduler.Permanent(refused)
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return errors.New(hideSecrets(c.Request, err.Error()))
}

type refusedRedirect string

func (r refusedRedirect) Error() string { return "did not follow a redirect that " + string(r) }

// checkRedirect sends another server none of the manifest's headers, since any may be a credential.
// net/http would withhold only the standard ones, and not from another port or a subdomain.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	switch {
	case len(via) > mostRedirects:
		return refusedRedirect(fmt.Sprintf("came after %d others", mostRedirects))
	case next.Method != via[len(via)-1].Method && next.Response.StatusCode != http.StatusSeeOther:
		return refusedRedirect(fmt.Sprintf("would turn the %s into a GET (HTTP %d)", first.Method, next.Response.StatusCode))
	}
	next.Header.Del("Referer")
	elsewhere := func(r *http.Request) bool { return !sameServer(first.URL, r.URL) }
	if !elsewhere(next) && !slices.ContainsFunc(via, elsewhere) {
		return nil
	}
	if next.ContentLength > 0 {
		return refusedRedirect("would send the body to another server")
	}
	for name := range next.Header {
		if name != "Idempotency-Key" && !strings.HasPrefix(name, factPrefix) {
			delete(next.Header, name)
		}
	}
	return nil
}

// sameServer allows a move from http to https, on their usual ports.
func sameServer(from, to *url.URL) bool {
	return strings.EqualFold(from.Host, to.Host) && (from.Scheme == to.Scheme || to.Scheme == "https")
}
