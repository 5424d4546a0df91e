package mysqlstore

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
)

func TestSupportedServers(t *testing.T) {
	for version, supported := range map[string]bool{
		"5.7.44-log": false, "8.0.36": true, "9.1.0": true, "10.6.18-MariaDB": false, "10.11.6-MariaDB-0+deb12u1": true, "11.4.2-MariaDB": true, "": false,
	} {
		if err := (server{version: version, autocommit: true}).check(); supported {
			assert.NoError(t, err, version)
		} else {
			assert.ErrorIs(t, err, jobstore.ErrUnsupportedServer, version)
		}
	}
	logging := server{version: "8.4.0", autocommit: true, binlogFormat: "STATEMENT"}
	assert.NoError(t, logging.check())
	logging.logsBinary = true
	assert.ErrorContains(t, logging.check(), "binlog_format")
}

func TestParseURL(t *testing.T) {
	config, err := ParseURL("mysql://us%40er:p%2Fa:ss@[::1]/shop?loc=Europe/Berlin&time_zone=%27%2B01:00%27")
	require.NoError(t, err)
	assert.Equal(t, []string{"us@er", "p/a:ss", "[::1]:3306", "shop", "'+01:00'"},
		[]string{config.User, config.Passwd, config.Addr, config.DBName, config.Params["time_zone"]})

	for _, url := range []string{
		"user:hunter2@tcp(localhost)/shop", "mysql://user:hunter2@localhost", "mysql://user:12/hunter2@localhost/shop",
		"mysql://user:hunter2%zz@localhost/shop", "mysql://user:12#hunter2@localhost/shop", "mysql://user:12?hunter2@localhost/shop",
		"mysql://localhost/shop?password=hunter2",
	} {
		_, err := ParseURL(url)
		require.ErrorContains(t, err, "mysql://user:password@host:port/name")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
