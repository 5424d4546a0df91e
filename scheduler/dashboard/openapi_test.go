package dashboard_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/scheduler/dashboard"
)

// api calls the API, and holds every reply, and every request that succeeds, against the OpenAPI file.
type api struct {
	*site
	spec      *openapi3.T
	succeeded map[string]bool
}

func newAPI(s *site) *api {
	spec, err := openapi3.NewLoader().LoadFromData([]byte(s.open("api/v1/openapi.yaml").body))
	require.NoError(s.t, err)
	require.NoError(s.t, spec.Validate(s.t.Context()))
	// The file leaves room for later fields, but none of today's may be missing from it.
	for _, schema := range spec.Components.Schemas {
		if len(schema.Value.Properties) > 0 {
			schema.Value.AdditionalProperties.Has = new(false)
		}
	}
	return &api{s, spec, map[string]bool{"GET /openapi.yaml": true}}
}

func (a *api) operations() (operations []string) {
	for path, item := range a.spec.Paths.Map() {
		for method := range item.Operations() {
			operations = append(operations, method+" "+path)
		}
	}
	return operations
}

// call takes an operation with its query, such as "GET /triggers/{key}/preview?count=2".
func (a *api) call(operation, key, body string) reply {
	t := a.t
	t.Helper()
	method, address, _ := strings.Cut(operation, " ")
	path, _, _ := strings.Cut(address, "?")
	item := a.spec.Paths.Value(path)
	require.NotNil(t, item, operation)
	address = strings.Replace(address, "{key}", url.PathEscape(key), 1)
	got := a.send(operatorToken, method, "api/v1"+address, "application/json", body)

	request := httptest.NewRequest(method, address, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	input := &openapi3filter.RequestValidationInput{
		Request: request, PathParams: map[string]string{"key": key},
		Route:   &routers.Route{Spec: a.spec, Path: path, PathItem: item, Method: method, Operation: item.GetOperation(method)},
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
	}
	if got.status < http.StatusBadRequest {
		a.succeeded[method+" "+path] = true
		require.NotNil(t, input.Route.Operation.Responses.Status(got.status), "%s gave %d", operation, got.status)
		require.NoError(t, openapi3filter.ValidateRequest(t.Context(), input), operation)
		for name := range request.URL.Query() {
			assert.True(t, name == "key" || input.Route.Operation.Parameters.GetByInAndName("query", name) != nil, "%s: %s is not documented", operation, name)
		}
	}
	require.NoError(t, openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: got.status, Header: got.header, Body: io.NopCloser(strings.NewReader(got.body)),
	}), operation)
	return got
}

func (a *api) do(operation, key, body string) {
	a.t.Helper()
	got := a.call(operation, key, body)
	require.Less(a.t, got.status, 300, "%s: %s", operation, got.body)
}

func fetch[T any](a *api, operation, key, body string) (value T) {
	a.t.Helper()
	got := a.call(operation, key, body)
	require.Equal(a.t, 200, got.status, "%s: %s", operation, got.body)
	require.NoError(a.t, json.Unmarshal([]byte(got.body), &value))
	return value
}

type list[T any] struct {
	Items []T
	Next  string
}

func TestOpenAPIHasEveryRouteAndNoOther(t *testing.T) {
	a := newAPI(newSite(t, sqliteRig(t)))
	assert.ElementsMatch(t, dashboard.Operations(newHandler(t, a.Client, dashboard.Config{Auth: dashboard.NoAuthentication()})), a.operations())

	var states []scheduler.RunState
	for _, state := range a.spec.Components.Schemas["RunState"].Value.Enum {
		states = append(states, scheduler.RunState(state.(string)))
	}
	assert.ElementsMatch(t, scheduler.RunStates(), states)
}

func TestDocumentedParametersAreKnown(t *testing.T) {
	a := newAPI(newSite(t, sqliteRig(t)))
	const unknown = "is not known here"
	for path, item := range a.spec.Paths.Map() {
		for method, operation := range item.Operations() {
			for _, parameter := range operation.Parameters {
				assert.NotContains(t, a.call(method+" "+path+"?"+parameter.Value.Name+"=1", "x", "").body, unknown, path)
				assert.Contains(t, a.call(method+" "+path+"?misspelt=1", "x", "").body, unknown, path)
			}
		}
	}
}
