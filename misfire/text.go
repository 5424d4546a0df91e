package misfire

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/quartzite/quartzite/trigger"
)

var names = []string{
	fireOnce:               "fire-once",
	skip:                   "skip",
	fireAll:                "fire-all",
	fireLast:               "fire-last",
	smartPolicy:            "smart-policy",
	ignoreMisfirePolicy:    "ignore-misfire-policy",
	fireOnceNow:            "fire-once-now",
	doNothing:              "do-nothing",
	fireNow:                "fire-now",
	nowWithExistingCount:   "reschedule-now-with-existing-repeat-count",
	nowWithRemainingCount:  "reschedule-now-with-remaining-repeat-count",
	nextWithExistingCount:  "reschedule-next-with-existing-count",
	nextWithRemainingCount: "reschedule-next-with-remaining-count",
}

// String returns the policy's stored text, such as "fire-once", "fire-last 3" or "fire-all within 1h0m0s".
func (p Policy) String() string {
	text := names[p.action]
	if p.action == fireLast {
		text += " " + strconv.Itoa(p.last)
	}
	if p.bounded {
		text += " within " + p.within.String()
	}
	return text
}

var (
	grammar     = regexp.MustCompile(`^\s*([a-z][a-z\s_-]*?)(?:(?:-|[\s(]*)(-?\d+)\s*\)?)?(?:\s+within\s+(\S+))?\s*$`)
	punctuation = strings.NewReplacer("-", "", "_", "", " ", "", "\t", "")
)

// Parse reads a policy's stored text. It ignores letter case and how words are joined, so Quartz's
// MISFIRE_INSTRUCTION_DO_NOTHING and Go's FireLast(3) are read too. Empty text is FireOnce.
func Parse(text string) (Policy, error) {
	if i := slices.Index(names, text); i >= 0 && action(i) != fireLast {
		return Policy{action: action(i)}, nil
	}
	if strings.TrimSpace(text) == "" {
		return FireOnce, nil
	}
	match := grammar.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return Policy{}, unknown(text)
	}
	name, count, age := strings.TrimPrefix(punctuation.Replace(match[1]), "misfireinstruction"), match[2], match[3]
	i := slices.IndexFunc(names, func(known string) bool { return punctuation.Replace(known) == name })
	if i < 0 || (count != "") != (action(i) == fireLast) {
		return Policy{}, unknown(text)
	}
	p := Policy{action: action(i)}
	if count != "" {
		n, err := strconv.Atoi(count)
		if err != nil {
			return Policy{}, fmt.Errorf("misfire policy %.80q: the count is too large", text)
		}
		p = FireLast(n)
	}
	if age != "" {
		d, err := trigger.ParseDuration(age)
		if err != nil {
			return Policy{}, fmt.Errorf("misfire policy %.80q: want an age such as 90s, 1h30m or 3d", text)
		}
		p = p.Within(d)
	}
	return p, p.validate()
}

func unknown(text string) error {
	return fmt.Errorf(`misfire policy %.80q: want fire-once, skip, fire-all, fire-last N or one of Quartz's instructions, `+
		`and optionally "within" and an age`, text)
}

// MarshalText returns String, or an error if the policy is not valid.
func (p Policy) MarshalText() ([]byte, error) {
	if err := p.validate(); err != nil {
		return nil, err
	}
	return []byte(p.String()), nil
}

// UnmarshalText is [Parse].
func (p *Policy) UnmarshalText(text []byte) error {
	parsed, err := Parse(string(text))
	if err != nil {
		return err
	}
	*p = parsed
	return nil
}
