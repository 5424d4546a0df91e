package operate

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTimesAsPeopleTypeThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // it is midnight UTC on 1 January 2000
		zone := time.FixedZone("", 2*60*60)
		for text, want := range map[string]string{
			"2027-03-01T09:00:00.5+01:00": "2027-03-01T08:00:00.5Z",
			" 2027-03-01 09:00:00z ":      "2027-03-01T09:00:00Z",
			"2027-03-01 09:00":            "2027-03-01T07:00:00Z",
			"2027-03-01":                  "2027-02-28T22:00:00Z",
			"1:30":                        "1999-12-31T23:30:00Z",
			"02:30:15":                    "1999-12-31T00:30:15Z",
			"Now":                         "2000-01-01T00:00:00Z",
			"90m":                         "1999-12-31T22:30:00Z",
			"2d ago":                      "1999-12-30T00:00:00Z",
			"in 3d":                       "2000-01-04T00:00:00Z",
		} {
			m, err := back.parse(text)
			require.NoError(t, err, text)
			got, err := m.in(zone)
			require.NoError(t, err, text)
			assert.Equal(t, want, got.UTC().Format(time.RFC3339Nano), text)
		}
		_, err := ahead.parse("09:00")
		require.Error(t, err)
		for _, text := range []string{"24:30", "-2h", "03/01/2027", "2027-02-30", "999999d", "soon"} {
			_, err := back.parse(text)
			assert.Error(t, err, text)
		}
	})
}
