package quartz

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/quartzite/quartzite/trigger"
)

// shortZones are the three-letter names that only Java knows.
var shortZones = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires", "ART": "Africa/Cairo",
	"AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka", "CAT": "Africa/Harare", "CNT": "America/St_Johns",
	"CST": "America/Chicago", "CTT": "Asia/Shanghai", "EAT": "Africa/Addis_Ababa", "ECT": "Europe/Paris", //nolint:misspell // Java's name
	"IET": "America/Indiana/Indianapolis", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "MIT": "Pacific/Apia", "NET": "Asia/Yerevan",
	"NST": "Pacific/Auckland", "PLT": "Asia/Karachi", "PNT": "America/Phoenix", "PRT": "America/Puerto_Rico",
	"PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh",
}

// brokenHours are zones that keep, all year, an offset for which there is no Etc/GMT name.
var brokenHours = map[string]string{
	"+0430": "Asia/Kabul", "+0530": "Asia/Kolkata", "+0545": "Asia/Kathmandu", "+0630": "Asia/Yangon", "+0930": "Australia/Darwin",
}

var fixedOffset = regexp.MustCompile(`^GMT([+-])(\d\d?)(?::?(\d\d))?$`)

var errNoZone = errors.New("it goes by the default zone of Quartz's JVM, which is not recorded: name that with --zone")

// zoneName returns the IANA name for a Java zone's id or, without one, for the JVM's default.
func zoneName(id, jvmDefault string) (string, error) {
	if id == "" {
		if id = jvmDefault; id == "" {
			return "", errNoZone
		}
	}
	if name, short := shortZones[id]; short {
		return name, nil
	}
	parts := fixedOffset.FindStringSubmatch(id)
	if parts == nil {
		return id, nil
	}
	hours, _ := strconv.Atoi(parts[2])
	if parts[3] == "" || parts[3] == "00" {
		// These names count westwards.
		return fmt.Sprintf("Etc/GMT%s%d", map[string]string{"+": "-", "-": "+"}[parts[1]], hours), nil
	}
	if name, known := brokenHours[fmt.Sprintf("%s%02d%s", parts[1], hours, parts[3])]; known {
		return name, nil
	}
	return "", fmt.Errorf("no IANA zone stands for %s", id)
}

// LoadZone returns the zone for a Java zone's id or, without one, for the JVM's default.
func LoadZone(id, jvmDefault string) (*time.Location, error) {
	name, err := zoneName(id, jvmDefault)
	if err != nil {
		return nil, err
	}
	return trigger.LoadZone(name)
}
