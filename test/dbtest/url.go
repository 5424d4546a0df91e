package dbtest

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

// Name returns the name of a database on a server.
func (db DB) Name() string { return databaseName(db.address()) }

// Host returns the host:port of a database's server.
func (db DB) Host() string { return db.address().Host }

// User returns the name under which tests connect to a database's server.
func (db DB) User() string { return db.address().User.Username() }

// WithHost returns the database as reached at another host:port, such as a proxy's.
func (db DB) WithHost(host string) DB { return db.edited(func(u *url.URL) { u.Host = host }) }

// WithUser returns the database as reached by another user.
func (db DB) WithUser(name, password string) DB {
	return db.edited(func(u *url.URL) { u.User = url.UserPassword(name, password) })
}

// WithParameter returns the database with one parameter of its URL set.
func (db DB) WithParameter(name, value string) DB {
	return db.edited(func(u *url.URL) {
		query := u.Query()
		query.Set(name, value)
		u.RawQuery = query.Encode()
	})
}

func (db DB) edited(edit func(*url.URL)) DB {
	address := db.address()
	edit(address)
	db.URL = address.String()
	return db
}

// address panics for a database that is not on a server, which is a mistake in the test.
func (db DB) address() *url.URL {
	address, err := parseURL(db.URL)
	if err != nil {
		panic("dbtest: " + err.Error())
	}
	return address
}

// parseURL keeps the URL, which may hold a password, out of its error.
func parseURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || !slices.Contains([]string{"postgres", "postgresql", "mysql"}, address.Scheme) {
		return nil, errors.New("not a valid postgres:// or mysql:// URL")
	}
	return address, nil
}

func databaseName(address *url.URL) string { return strings.TrimPrefix(address.Path, "/") }
