package dashboard

import "net/http"

// Operations lists the API's routes, as "GET /status".
func Operations(dashboard http.Handler) (operations []string) {
	for _, route := range dashboard.(*handler).apiRoutes() {
		operations = append(operations, route.method+" "+route.path)
	}
	return operations
}

// Session is the cookie's value for a token and an expiry.
var Session = session
