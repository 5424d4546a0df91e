package sqlstore_test

import (
	"net/url"
	"strings"

	"github.com/quartzite/quartzite/test/dbtest"
)

func edited(address string, edit func(*url.URL)) string {
	parsed, err := url.Parse(address)
	if err != nil {
		panic("the test's database URL is not valid")
	}
	edit(parsed)
	return parsed.String()
}

func withParameter(address, name, value string) string {
	return edited(address, func(u *url.URL) {
		query := u.Query()
		query.Set(name, value)
		u.RawQuery = query.Encode()
	})
}

func withUser(address, user, password string) string {
	return edited(address, func(u *url.URL) { u.User = url.UserPassword(user, password) })
}

func databaseName(db dbtest.DB) (name string) {
	edited(db.URL, func(u *url.URL) { name = strings.TrimPrefix(u.Path, "/") })
	return name
}
