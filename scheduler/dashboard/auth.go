package dashboard

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Role is what a request may do.
type Role int

// The roles. Any other value counts as None.
const (
	// None may do nothing.
	None Role = iota
	// Viewer may read everything, arguments and logs included, and change nothing.
	Viewer
	// Operator may also define, delete, pause and fire anything, with any arguments.
	Operator
)

const (
	minTokenLength = 16
	sessionLife    = 7 * 24 * time.Hour
)

// Auth is the choice of who may use a dashboard. The zero Auth is no choice, and [New] refuses it.
type Auth struct {
	role   func(*http.Request) Role
	tokens tokens
	open   bool
}

// Authorize leaves the choice to the application. role is called, concurrently, for every request but
// those for the style sheet, script and icon. A request that gets [None] is answered with 403.
func Authorize(role func(*http.Request) Role) Auth { return Auth{role: role} }

// NoAuthentication makes everyone who can reach the handler an [Operator].
//
// Unless Config.AllowedHosts says otherwise, the handler then answers only as localhost or an IP address,
// so that a web page cannot reach it by pointing its own name at the server.
func NoAuthentication() Auth {
	return Auth{role: func(*http.Request) Role { return Operator }, open: true}
}

// Tokens admits those who know a token. Either may be empty, so that nobody has its role. Each is at least
// 16 visible ASCII characters; make them with crypto/rand's Text, since guesses are not throttled.
//
// A script sends "Authorization: Bearer TOKEN". A person types the token into a form, or opens any page
// with "?token=TOKEN", and is sent on without it, with an HttpOnly cookie. The cookie does not hold the
// token, and is good for seven days or until the token changes.
func Tokens(operator, viewer string) Auth {
	t := tokens{}
	for role, token := range map[Role]string{Operator: operator, Viewer: viewer} {
		if token != "" {
			t[role] = token
		}
	}
	return Auth{role: t.role, tokens: t}
}

func (a Auth) check() error {
	switch {
	case a.role == nil:
		return invalid("dashboard", "Config.Auth must be set: use Tokens, Authorize with a function, or NoAuthentication")
	case a.tokens == nil:
		return nil
	case a.tokens[Operator] == a.tokens[Viewer]:
		return invalid("tokens", "the operator's and the viewer's are both empty, or the same")
	}
	for _, token := range a.tokens {
		if len(token) < minTokenLength || strings.ContainsFunc(token, func(c rune) bool { return c <= ' ' || c > '~' }) {
			return invalid("token", "it must be at least %d visible ASCII characters, without spaces", minTokenLength)
		}
	}
	return nil
}

type tokens map[Role]string

func (t tokens) role(r *http.Request) Role {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return t.roleOfToken(token)
	}
	for _, cookie := range r.CookiesNamed(cookieName(r)) {
		if role := t.roleOfSession(cookie.Value, time.Now()); role != None {
			return role
		}
	}
	return None
}

func (t tokens) roleOfToken(given string) Role {
	return t.match(strings.TrimSpace(given), func(token string) string { return token })
}

func (t tokens) roleOfSession(given string, now time.Time) Role {
	text, _, _ := strings.Cut(given, ".")
	expiry, err := strconv.ParseInt(text, 10, 64)
	if err != nil || expiry < now.Unix() {
		return None
	}
	return t.match(given, func(token string) string { return session(token, expiry) })
}

// match compares hashes, and with every token, so its time reveals neither a token's text nor its length.
func (t tokens) match(given string, proof func(token string) string) (found Role) {
	got := sha256.Sum256([]byte(given))
	for role, token := range t {
		if want := sha256.Sum256([]byte(proof(token))); hmac.Equal(got[:], want[:]) {
			found = role
		}
	}
	return found
}

// session is an expiry signed with a token, so that every process with the token can check it.
func session(token string, expiry int64) string {
	text, mac := strconv.FormatInt(expiry, 10), hmac.New(sha256.New, []byte(token))
	mac.Write([]byte("quartzite session " + text))
	return text + "." + hex.EncodeToString(mac.Sum(nil))
}

// cookieName has the port in it because browsers share cookies among a host's ports.
func cookieName(r *http.Request) string { return "quartzite" + (&url.URL{Host: r.Host}).Port() }

// setSession names no path, so the browser keeps the cookie for wherever it found the dashboard.
func setSession(w http.ResponseWriter, r *http.Request, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: value, MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}
