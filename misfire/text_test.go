package misfire_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/trigger"
)

// policyTexts are in users' databases: add to them, but change none.
var policyTexts = map[string]misfire.Policy{
	"fire-once":               {},
	"skip":                    misfire.Skip,
	"fire-all":                misfire.FireAll,
	"fire-last 3":             misfire.FireLast(3),
	"fire-all within 2m30s":   misfire.FireAll.Within(150 * time.Second),
	"fire-last 2 within 5m0s": misfire.FireLast(2).Within(5 * time.Minute),
	"smart-policy":            misfire.SmartPolicy,
	"ignore-misfire-policy":   misfire.IgnoreMisfirePolicy,
	"fire-once-now":           misfire.FireOnceNow,
	"do-nothing":              misfire.DoNothing,
	"fire-now":                misfire.FireNow,
	"fire-now within 1m30s":   misfire.FireNow.Within(90 * time.Second),

	"reschedule-now-with-existing-repeat-count":  misfire.RescheduleNowWithExistingRepeatCount,
	"reschedule-now-with-remaining-repeat-count": misfire.RescheduleNowWithRemainingRepeatCount,
	"reschedule-next-with-existing-count":        misfire.RescheduleNextWithExistingCount,
	"reschedule-next-with-remaining-count":       misfire.RescheduleNextWithRemainingCount,
}

func TestPolicyText(t *testing.T) {
	for text, policy := range policyTexts {
		marshalled, err := policy.MarshalText()
		require.NoError(t, err)
		assert.Equal(t, text, string(marshalled))
		var parsed misfire.Policy
		require.NoError(t, parsed.UnmarshalText(marshalled))
		assert.Equal(t, policy, parsed)
	}
}

func TestParseWhatPeopleType(t *testing.T) {
	for text, want := range map[string]misfire.Policy{
		"":                               misfire.FireOnce,
		" Fire Once\r\n":                 misfire.FireOnce,
		"FireLast(3)":                    misfire.FireLast(3),
		"fire-last-3":                    misfire.FireLast(3),
		"fire-all within 2d":             misfire.FireAll.Within(48 * time.Hour),
		"FIRE_LAST  3  WITHIN 1h":        misfire.FireLast(3).Within(time.Hour),
		"MISFIRE_INSTRUCTION_DO_NOTHING": misfire.DoNothing,
	} {
		got, err := misfire.Parse(text)
		assert.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		"later": "want fire-once", "fire-last": "fire-last N", "skip 3": "want fire-once", "fire-last 0": "at least 1",
		"fire-last -1": "at least 1", "fire-all within 0s": "above 0", "fire-all within ages": "such as 90s",
	} {
		_, err := misfire.Parse(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestCheck(t *testing.T) {
	assert.NoError(t, misfire.FireNow.Check(trigger.Every(time.Hour)))
	assert.NoError(t, misfire.SmartPolicy.Check(trigger.Cron("@daily")))
	assert.ErrorContains(t, misfire.FireNow.Check(trigger.Cron("@daily")), `"fire-now" suits only a fixed rate or a one-off, not "@daily"`)
	assert.ErrorContains(t, misfire.FireLast(0).Check(trigger.Cron("@daily")), "at least 1")
}

func TestCatchesUpAll(t *testing.T) {
	for text, policy := range policyTexts {
		assert.Equal(t, text == "fire-all" || text == "ignore-misfire-policy", policy.CatchesUpAll(), text)
	}
}

func FuzzParse(f *testing.F) {
	for text := range policyTexts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if policy, err := misfire.Parse(text); err == nil {
			again, err := misfire.Parse(policy.String())
			require.NoError(t, err)
			require.Equal(t, policy, again)
		}
	})
}
