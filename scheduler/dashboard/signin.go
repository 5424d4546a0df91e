package dashboard

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

type signInForm struct {
	Back    string
	Refused bool
}

func (h *handler) routeSignIn() {
	if h.config.Auth.tokens == nil {
		return
	}
	h.public.HandleFunc("POST /signin", func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, 4*maxQuery) // nobody is known yet
		if err := r.ParseForm(); err != nil {
			h.fail(w, r, bodyError(err))
			return
		}
		h.signIn(w, r, r.PostForm.Get("token"), r.PostForm.Get("back"))
	})
	h.public.HandleFunc("POST /signout", func(w http.ResponseWriter, r *http.Request) {
		setSession(w, r, "", -time.Second)
		redirect(w, "")
	})
}

func (h *handler) isSignInLink(r *http.Request) bool {
	return h.config.Auth.tokens != nil && r.Method == http.MethodGet && strings.Count(r.URL.Path, "/") == 1 && r.URL.Query().Has("token")
}

func (h *handler) signInByLink(w http.ResponseWriter, r *http.Request) {
	h.signIn(w, r, r.URL.Query().Get("token"), here(r))
}

func (h *handler) signIn(w http.ResponseWriter, r *http.Request, token, back string) {
	tokens := h.config.Auth.tokens
	role := tokens.roleOfToken(token)
	if role == None {
		h.askForToken(w, r, signInForm{Back: back, Refused: true})
		return
	}
	setSession(w, r, session(tokens[role], time.Now().Add(sessionLife).Unix()), sessionLife)
	redirect(w, returnTo(back, ""))
}

func (h *handler) turnAway(w http.ResponseWriter, r *http.Request) {
	if h.config.Auth.tokens == nil {
		h.fail(w, r, fmt.Errorf("%w: you have no access to this dashboard", errForbidden))
		return
	}
	h.askForToken(w, r, signInForm{Back: here(r)})
}

func (h *handler) askForToken(w http.ResponseWriter, r *http.Request, form signInForm) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	if isAPI(r) {
		h.fail(w, r, errNoToken)
		return
	}
	h.render(w, r, http.StatusUnauthorized, page{template: "signin", Title: "Sign in", Data: form})
}
