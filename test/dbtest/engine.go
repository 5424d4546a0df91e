package dbtest

import (
	"database/sql"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver
	_ "modernc.org/sqlite"             // the "sqlite" driver
)

// Engine is a database product.
type Engine string

// The engines, by the names of their subtests.
const (
	SQLite   Engine = "sqlite"
	Postgres Engine = "postgres"
	MariaDB  Engine = "mariadb"
	MySQL    Engine = "mysql"
)

var engines = []Engine{SQLite, Postgres, MariaDB, MySQL}

const enginesVariable = "QUARTZ_TEST_ENGINES"

// URLVariable names the environment variable that points tests at a running server.
func (e Engine) URLVariable() string {
	return "QUARTZ_TEST_" + strings.ToUpper(string(e)) + "_URL"
}

// Selected returns the engines that QUARTZ_TEST_ENGINES lists, or all if it lists none.
func Selected() ([]Engine, error) {
	var selected []Engine
	for name := range strings.FieldsSeq(strings.ReplaceAll(os.Getenv(enginesVariable), ",", " ")) {
		engine := Engine(strings.ToLower(name))
		if !slices.Contains(engines, engine) {
			return nil, fmt.Errorf("%s: %q is not one of %v", enginesVariable, name, engines)
		}
		if !slices.Contains(selected, engine) {
			selected = append(selected, engine)
		}
	}
	if selected == nil {
		return slices.Clone(engines), nil
	}
	return selected, nil
}

// Open returns a connection pool for a URL in the form of [DB.URL].
func Open(databaseURL string) (*sql.DB, error) {
	if path, ok := strings.CutPrefix(databaseURL, "sqlite:"); ok {
		return sql.Open("sqlite", path+"?_pragma=busy_timeout(30000)&_txlock=immediate")
	}
	address, err := parseURL(databaseURL)
	if err != nil {
		return nil, err
	}
	if address.Scheme != "mysql" {
		return sql.Open("pgx", databaseURL)
	}
	config, err := mysql.ParseDSN(fmt.Sprintf("tcp(%s)/%s?%s", address.Host, databaseName(address), address.RawQuery))
	if err != nil {
		return nil, err
	}
	config.User = address.User.Username()
	config.Passwd, _ = address.User.Password()
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
