// Release builds quartzctl without cgo for Linux, macOS and Windows, and writes the binaries' checksums.
//
//	go run ./test/release [-dir dist] [OS/ARCH ...]
//
// Go stamps each binary with the commit's tag, or else a pseudo-version, and adds "+dirty" if the checkout
// has changes. That is what "quartzctl version" prints, so tag the commit first.
package main

import (
	"crypto/sha256"
	"debug/buildinfo"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	program   = "github.com/quartzite/quartzite/cmd/quartzctl"
	checksums = "SHA256SUMS"
)

var targets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

func main() {
	log.SetFlags(0)
	dir := flag.String("dir", "dist", "the `folder` for the binaries")
	flag.Parse()
	chosen := flag.Args()
	if len(chosen) == 0 {
		chosen = targets
	}
	if err := release(program, *dir, chosen); err != nil {
		log.Fatal("release: ", err)
	}
}

func release(pkg, dir string, chosen []string) error {
	for _, target := range chosen {
		if !slices.Contains(targets, target) {
			return fmt.Errorf("%q is not one of %s", target, strings.Join(targets, ", "))
		}
	}
	if err := removePrevious(dir); err != nil {
		return err
	}
	var sums []byte
	for _, target := range chosen {
		path := filepath.Join(dir, fileName(target))
		version, err := build(pkg, target, path)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		binary, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(binary), fileName(target))
		log.Println(path, version)
	}
	return os.WriteFile(filepath.Join(dir, checksums), sums, 0o644)
}

func fileName(target string) string {
	name := "quartzctl-" + strings.ReplaceAll(target, "/", "-")
	if strings.HasPrefix(target, "windows/") {
		name += ".exe"
	}
	return name
}

// removePrevious keeps an earlier release's files from being published with this one's.
func removePrevious(dir string) error {
	for _, target := range targets {
		if err := os.RemoveAll(filepath.Join(dir, fileName(target))); err != nil {
			return err
		}
	}
	return os.RemoveAll(filepath.Join(dir, checksums))
}

// build returns the version that the binary was stamped with.
func build(pkg, target, path string) (string, error) {
	system, arch, _ := strings.Cut(target, "/")
	command := exec.Command("go", "build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "-o", path, pkg)
	// The builder's own flags, such as -race, and processor level must not reach a release.
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch, "GOFLAGS=-mod=readonly", "GOAMD64=v1", "GOARM64=v8.0")
	command.Stderr = os.Stderr
	if err := command.Run(); err != nil {
		return "", err
	}
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return "", err
	}
	if info.Main.Version == "(devel)" {
		return "", fmt.Errorf("%s has no version: build it in a git checkout", path)
	}
	return info.Main.Version, nil
}
