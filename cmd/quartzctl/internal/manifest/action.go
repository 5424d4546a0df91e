package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// No message in this file quotes a command, a URL or a value, since any of them may hold a secret.

func (j *Job) checkAction() error {
	switch {
	case j.has("command") && j.HTTP != nil:
		return j.Errorf("http", "give command or http, not both")
	case j.has("command"):
		return j.checkCommand()
	case j.HTTP == nil:
		return j.Errorf("", "it has neither a command nor an http request")
	}
	if stray := j.given("dir", "env", "pass_env", "stdin", "permanent_exit_codes"); len(stray) > 0 {
		return j.Errorf(stray[0], "%s goes with command, not with http", stray[0])
	}
	// The node's variables are not known here, so a URL that has some is checked when a node starts.
	_, err := j.HTTP.resolve(func(string) (string, bool) { return "", true }, !variable.MatchString(j.HTTP.URL))
	return err
}

func (j *Job) checkCommand() error {
	if len(j.Command) == 0 || strings.TrimSpace(j.Command[0]) == "" {
		return j.Errorf("command", "command: it names no program")
	}
	if slices.ContainsFunc(j.Command, func(arg string) bool { return strings.ContainsRune(arg, 0) }) {
		return j.Errorf("command", "command: it has a NUL character")
	}
	for _, name := range slices.Sorted(maps.Keys(j.Env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(j.Env[name], 0) {
			name, _, _ = strings.Cut(name, "=")
			return j.Errorf("env", `env: %.40q is not of the form "NAME: value", or has a NUL character`, name)
		}
	}
	for _, code := range j.PermanentExitCodes {
		if code < 1 {
			return j.Errorf("permanent_exit_codes", "permanent_exit_codes: %d is not the code of a failure", code)
		}
	}
	return nil
}

// Request is an HTTP job's request, with the node's variables filled in.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	Body   string
	// Secrets are the values of those variables.
	Secrets []string
}

var variable = regexp.MustCompile(`\$?\$\{[A-Za-z_][A-Za-z0-9_]*\}`)

// Request fills in the variables from lookup, such as os.LookupEnv. One that is not set is an error.
func (h *HTTP) Request(lookup func(name string) (string, bool)) (*Request, error) {
	return h.resolve(lookup, true)
}

func (h *HTTP) resolve(lookup func(string) (string, bool), checkURL bool) (*Request, error) {
	r := &Request{Method: strings.ToUpper(strings.TrimSpace(h.Method)), Header: http.Header{}}
	var unset error
	expand := func(field, text string) string {
		return variable.ReplaceAllStringFunc(text, func(reference string) string {
			if strings.HasPrefix(reference, "$$") {
				return reference[1:]
			}
			name := reference[2 : len(reference)-1]
			value, set := lookup(name)
			if !set {
				unset = cmp.Or(unset, h.wrap(field, fmt.Errorf("the environment variable %s is not set", name)))
			}
			r.Secrets = append(r.Secrets, value)
			return value
		})
	}
	if r.Body = expand("body", h.Body); r.Method == "" && h.Body != "" {
		r.Method = http.MethodPost
	}
	if r.Method = cmp.Or(r.Method, http.MethodGet); !httpguts.ValidHeaderFieldName(r.Method) {
		return nil, h.Errorf("method", "method: it must be one word, such as POST")
	}
	for _, name := range slices.Sorted(maps.Keys(h.Headers)) {
		value := strings.TrimSpace(expand("headers", h.Headers[name]))
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			return nil, h.Errorf("headers", "headers: %.20q is not the name of a header", strings.Split(name, ":")[0])
		case !httpguts.ValidHeaderFieldValue(value):
			return nil, h.Errorf("headers", "headers: the value of %s has a line break or another control character", name)
		case len(r.Header.Values(name)) > 0:
			return nil, h.Errorf("headers", "headers: %s is given twice", name)
		}
		r.Header.Set(name, value)
	}
	var err error
	r.URL, err = url.Parse(strings.TrimSpace(expand("url", h.URL)))
	if unset == nil && checkURL && (err != nil || r.URL.Hostname() == "" || r.URL.Scheme != "http" && r.URL.Scheme != "https") {
		return nil, h.Errorf("url", "url: it must be a valid URL that starts with http:// or https://")
	}
	return r, unset
}
