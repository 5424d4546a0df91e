package dashboard_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/scheduler/dashboard"
)

// serve calls a handler in memory. headers alternate names and values.
func serve(h http.Handler, method, address string, body io.Reader, headers ...string) *httptest.ResponseRecorder {
	request, recorder := httptest.NewRequest(method, address, body), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	h.ServeHTTP(recorder, request)
	return recorder
}

func everyone(role dashboard.Role) dashboard.Auth {
	return dashboard.Authorize(func(*http.Request) dashboard.Role { return role })
}

func TestNewNeedsASoundChoice(t *testing.T) {
	client := sqliteRig(t).Client
	for name, config := range map[string]dashboard.Config{
		"no choice":      {},
		"no function":    {Auth: dashboard.Authorize(nil)},
		"no tokens":      {Auth: dashboard.Tokens("", "")},
		"short token":    {Auth: dashboard.Tokens(operatorToken, "hunter2")},
		"token and CRLF": {Auth: dashboard.Tokens(operatorToken+"\r\n", "")},
		"same tokens":    {Auth: dashboard.Tokens(operatorToken, operatorToken)},
		"URL for a host": {Auth: dashboard.NoAuthentication(), AllowedHosts: []string{"https://ops.example.com"}},
		"wildcard host":  {Auth: dashboard.NoAuthentication(), AllowedHosts: []string{"*.example.com"}},
	} {
		_, err := dashboard.New(client, config)
		require.ErrorIs(t, err, scheduler.ErrInvalid, name)
		assert.NotContains(t, err.Error(), "hunter2")
		assert.NotContains(t, err.Error(), operatorToken)
	}
}

func TestEveryOperationChecksTheRole(t *testing.T) {
	client := sqliteRig(t).Client
	tokens := newHandler(t, client, dashboard.Config{Auth: dashboard.Tokens(operatorToken, viewerToken)})
	viewerOnly := newHandler(t, client, dashboard.Config{Auth: dashboard.Tokens("", viewerToken)})
	operations := []string{"GET /", "GET /triggers", "GET /preview", "GET /nowhere", "POST /do", "POST /editor"}
	for _, operation := range dashboard.Operations(tokens) {
		operations = append(operations, strings.NewReplacer(" /", " /api/v1/", "{key}", "x").Replace(operation))
	}
	for _, operation := range operations {
		method, path, _ := strings.Cut(operation, " ")
		as := func(h http.Handler, token string) int {
			return serve(h, method, path, nil, "Authorization", "bearer "+token).Code
		}
		assert.Equal(t, 401, serve(tokens, method, path, nil).Code, operation)
		assert.Equal(t, 401, as(tokens, operatorToken[1:]), operation)
		assert.Equal(t, 401, as(viewerOnly, ""), operation)
		assert.Equal(t, method != http.MethodGet, as(tokens, viewerToken) == 403, operation)
		assert.NotContains(t, []int{401, 403, 500}, as(tokens, operatorToken), operation)
		for _, role := range []dashboard.Role{dashboard.None, 7, -1} {
			assert.Equal(t, 403, as(newHandler(t, client, dashboard.Config{Auth: everyone(role)}), operatorToken), operation)
		}
	}
}

func TestSignIn(t *testing.T) {
	client := sqliteRig(t).Client
	h := newHandler(t, client, dashboard.Config{Auth: dashboard.Tokens(operatorToken, viewerToken), Title: "staging"})
	withSession := func(method, value string) int {
		return serve(h, method, "/api/v1/triggers?prefix=x", nil, "Cookie", "quartzite="+value).Code
	}
	assert.NotContains(t, serve(h, "GET", "/", nil).Body.String(), "staging")
	assert.Equal(t, 200, serve(h, "GET", "/assets/style.css", nil).Code)
	assert.Equal(t, 401, serve(h, "GET", "/api/v1/status?token="+operatorToken, nil).Code)

	link := serve(h, "GET", "https://example.com/triggers?prefix=a%2Fb&token="+viewerToken, nil)
	assert.Equal(t, "./triggers?prefix=a%2Fb", link.Header().Get("Location"))
	cookie, err := http.ParseSetCookie(link.Header().Get("Set-Cookie"))
	require.NoError(t, err)
	assert.True(t, cookie.HttpOnly && cookie.Secure && cookie.SameSite == http.SameSiteLaxMode, cookie.Raw)
	assert.NotContains(t, cookie.Raw, viewerToken)
	assert.Equal(t, 200, withSession("GET", cookie.Value))
	assert.Equal(t, 403, withSession("DELETE", cookie.Value))
	assert.Equal(t, 401, withSession("GET", "9"+cookie.Value), "a later expiry")
	assert.Equal(t, 401, withSession("GET", dashboard.Session(viewerToken, time.Now().Unix()-2)), "expired")
	assert.Equal(t, 401, withSession("GET", dashboard.Session("a-token-since-replaced", time.Now().Unix()+1000)))

	signIn := func(token, back string) *httptest.ResponseRecorder {
		return serve(h, "POST", "/signin", strings.NewReader(url.Values{"token": {token}, "back": {back}}.Encode()))
	}
	refused := signIn("mistyped-token", "runs")
	assert.Equal(t, 401, refused.Code)
	assert.Empty(t, refused.Header().Get("Set-Cookie"))
	assert.NotContains(t, refused.Body.String(), "mistyped-token")
	for back, want := range map[string]string{"runs?state=failed": "./runs?state=failed", "https://example.org/": "./", "//example.org": "./", "../admin": "./"} {
		assert.Equal(t, want, signIn(" "+operatorToken+"\n", back).Header().Get("Location"))
	}
}

func TestHosts(t *testing.T) {
	client := sqliteRig(t).Client
	listed := newHandler(t, client, dashboard.Config{Auth: dashboard.NoAuthentication(), AllowedHosts: []string{"Ops.Example.com", "::1", "127.0.0.1:80", "127.1.0.0/16"}})
	open := newHandler(t, client, dashboard.Config{Auth: dashboard.NoAuthentication()})
	guarded := newHandler(t, client, dashboard.Config{Auth: everyone(dashboard.Viewer)})
	for host, want := range map[string][3]int{
		"ops.example.COM:8443":        {200, 403, 200},
		"[::1]:8080":                  {200, 200, 200},
		"127.0.0.1":                   {200, 200, 200},
		"127.1.2.3:8080":              {200, 200, 200},
		"127.2.0.1":                   {403, 200, 200},
		"localhost:8080":              {403, 200, 200},
		"ops.example.com.example.org": {403, 403, 200},
	} {
		for i, h := range []http.Handler{listed, open, guarded} {
			assert.Equal(t, want[i], serve(h, "GET", "http://"+host+"/jobs", nil).Code, "%s on handler %d", host, i)
		}
	}
}

func TestCrossOriginWritesAreRefused(t *testing.T) {
	r := sqliteRig(t)
	h := newHandler(t, r.Client, dashboard.Config{Auth: everyone(dashboard.Operator)})
	for _, header := range [][]string{{"Origin", "https://example.org"}, {"Origin", "null"}, {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}} {
		assert.Equal(t, 403, serve(h, "POST", "/api/v1/groups/pause", strings.NewReader(`{"all":true}`), header...).Code)
		assert.Equal(t, 403, serve(h, "POST", "/do", strings.NewReader("action=groups+pause&key=a"), header...).Code)
	}
	serve(h, "GET", "/do?action=groups+pause&key=a", nil)
	paused, err := r.Groups().Paused(t.Context())
	require.NoError(t, err)
	assert.Empty(t, paused)
	assert.Equal(t, 303, serve(h, "POST", "/do", strings.NewReader("action=groups+pause&key=a"), "Origin", "http://example.com").Code)
}

func TestRequestsAreBounded(t *testing.T) {
	h := newHandler(t, sqliteRig(t).Client, dashboard.Config{Auth: everyone(dashboard.Operator)})
	long := strings.Repeat(" ", 4<<20+1)
	for _, path := range []string{"/api/v1/triggers", "/editor", "/do"} {
		assert.Equal(t, 413, serve(h, "POST", path, strings.NewReader(long)).Code, path)
		unsized := serve(h, "POST", path, io.MultiReader(strings.NewReader(long)))
		assert.Equal(t, 413, unsized.Code, path)
		assert.Contains(t, unsized.Body.String(), "4194304")
	}
	assert.Equal(t, 413, serve(h, "GET", "/triggers?prefix="+strings.Repeat("a", 17<<10), nil).Code)
}

func TestAnyMount(t *testing.T) {
	h := newHandler(t, sqliteRig(t).Client, dashboard.Config{Auth: everyone(dashboard.Viewer)})
	for _, strip := range []string{"/a/b", "/a/b/"} {
		for _, path := range []string{"", "triggers", "api/v1/status", "assets/script.js"} {
			reply := serve(http.StripPrefix(strip, h), "GET", "/a/b/"+path, nil)
			assert.Equal(t, 200, reply.Code, path)
			assert.Contains(t, reply.Header().Get("Content-Security-Policy"), "default-src 'none'")
		}
		assert.Contains(t, serve(http.StripPrefix(strip, h), "GET", "/a/b/api/v1/jobs/x%2Fy", nil).Body.String(), "x/y")
	}
	assert.Equal(t, "./b/?span=6h", serve(http.StripPrefix("/a/b", h), "GET", "/a/b?span=6h", nil).Header().Get("Location"))
	unstripped := serve(h, "GET", "/a/b/", nil).Body.String()
	assert.Contains(t, unstripped, "StripPrefix")
	assert.Contains(t, unstripped, `"./../../assets/style.css"`)
}

func TestTheDatabasesErrorsGoOnlyToTheLog(t *testing.T) {
	store := sqliteRig(t).Store()
	client, err := scheduler.NewClient(store, scheduler.ClientConfig{})
	require.NoError(t, err)
	require.NoError(t, store.Close())
	var log strings.Builder
	h := newHandler(t, client, dashboard.Config{Auth: everyone(dashboard.Operator), Logger: slog.New(slog.NewTextHandler(&log, nil))})
	for _, path := range []string{"/", "/api/v1/status"} {
		reply := serve(h, "GET", path, nil)
		assert.Equal(t, 500, reply.Code)
		assert.NotContains(t, reply.Body.String(), "closed")
	}
	assert.Contains(t, log.String(), "closed")
	assert.Contains(t, serve(h, "POST", "/editor", strings.NewReader("key=typed-key&kind=k&schedule=@daily&save=true")).Body.String(), "typed-key")
}
