package dashboard

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// hostList keeps out a web page that points its own name at the server. A nil list allows any host.
type hostList struct {
	names  []string
	ranges []netip.Prefix
}

func allowedHosts(config Config) (*hostList, error) {
	hosts := config.AllowedHosts
	if len(hosts) == 0 && !config.Auth.open {
		return nil, nil
	} else if len(hosts) == 0 {
		hosts = []string{"localhost", "0.0.0.0/0", "::/0"} // no page can point these at a server
	}
	list := &hostList{}
	for _, host := range hosts {
		if addresses, err := netip.ParsePrefix(strings.TrimSpace(host)); err == nil {
			list.ranges = append(list.ranges, addresses)
		} else if name := hostName(host); name != "" && !strings.ContainsAny(name, "/* ") {
			list.names = append(list.names, name)
		} else {
			return nil, invalid("allowed host", "%q is not a name, an address or a range, such as ops.example.com", host)
		}
	}
	return list, nil
}

func (l *hostList) allow(host string) bool {
	if l == nil {
		return true
	}
	name := hostName(host)
	address, _ := netip.ParseAddr(name) // a name gives the zero address, which is in no range
	return slices.Contains(l.names, name) || slices.ContainsFunc(l.ranges, func(r netip.Prefix) bool { return r.Contains(address.WithZone("")) })
}

// hostName drops a host's port, brackets and final dot.
func hostName(host string) string {
	host = strings.TrimSpace(host)
	if address, err := netip.ParseAddr(host); err == nil {
		return address.String()
	}
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}
