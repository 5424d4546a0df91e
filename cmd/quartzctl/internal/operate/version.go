package operate

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// Version returns the module's version, which the go command takes from the tag or the commit that it builds.
func Version() string {
	var version string
	if build, ok := debug.ReadBuildInfo(); ok {
		version = build.Main.Version
	}
	return cmp.Or(version, "(devel)")
}

func (a app) version() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print quartzctl's version",
		Example: examples("quartzctl version"),
		Args:    none,
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			return a.Report(map[string]string{"version": Version(), "go": runtime.Version(), "platform": platform},
				"quartzctl %s (%s, %s)", Version(), runtime.Version(), platform)
		},
	}
}
