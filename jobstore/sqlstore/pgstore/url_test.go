package pgstore

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseURL(t *testing.T) {
	for _, url := range []string{"postgres://user:p%40ss@localhost/shop\r\n", "host=localhost user=user password=p@ss dbname=shop"} {
		config, err := ParseURL(url)
		require.NoError(t, err)
		assert.Equal(t, []string{"p@ss", "shop"}, []string{config.ConnConfig.Password, config.ConnConfig.Database})
	}
	for _, password := range []string{"hunter2%zz", "hunter2/hunter2", "12/hunter2", "a@hunter2", "a@b/hunter2"} {
		_, err := ParseURL("postgres://user:" + password + "@localhost/shop")
		require.ErrorContains(t, err, "percent-encode", password)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
