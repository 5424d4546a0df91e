package runner

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/manifest"
)

// hideSecrets blanks whatever text repeats of a request, as an error page or a redirect often does. It
// cannot know which parts are secret, so it takes all that are long enough to be.
func hideSecrets(r *manifest.Request, text string) string {
	const shortest, shortestInPath = 4, 12
	secrets := append([]string{r.URL.RequestURI(), r.URL.EscapedPath(), r.URL.RawQuery}, r.Secrets...)
	if user := r.URL.User; user != nil {
		password, _ := user.Password()
		secrets = append(secrets, cmp.Or(password, user.Username()), base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	for segment := range strings.SplitSeq(r.URL.Path, "/") {
		if len(segment) >= shortestInPath {
			secrets = append(secrets, segment)
		}
	}
	for _, values := range r.URL.Query() {
		secrets = append(secrets, values...)
	}
	for name := range r.Header {
		if value := r.Header.Get(name); !slices.Contains([]string{"Accept", "Content-Type", "User-Agent"}, name) {
			_, credential, _ := strings.Cut(value, " ") // as after "Bearer"
			secrets = append(secrets, value, credential)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= shortest {
			pairs = append(pairs, secret, "[hidden]")
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
