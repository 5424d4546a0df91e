package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/quartzite/quartzite/test/dbtest"
)

const cacheBytes = 1 << 30

// A machine runs drivers, on one server at a time so that no other works in the background.
type machine struct {
	script  string
	timeout time.Duration

	engine    dbtest.Engine
	server    *dbtest.Server
	templates map[string]string // the URLs of the server's databases that hold a ballast, by its flags
}

func (m *machine) run(ctx context.Context, t turn) (figures, error) {
	if err := m.serve(ctx, t.engine); err != nil {
		return nil, err
	}
	url, err := m.newDatabase(ctx, t.driver.ballast)
	if err != nil {
		return nil, err
	}
	line, err := m.drive(ctx, url, t.workload, t.driver)
	if err := errors.Join(err, m.server.DropDatabase(ctx, url)); err != nil {
		return nil, err
	}
	log.Printf("%s %s", t, line)
	return parseFigures(line)
}

func (m *machine) drive(ctx context.Context, url, workload string, d driver) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, m.script, append([]string{d.system, url, workload, strconv.Itoa(d.n)}, strings.Fields(d.flags)...)...)
	cmd.Stderr = os.Stderr
	line, err := cmd.Output()
	return line, errors.Join(err, ctx.Err())
}

// newDatabase returns an empty database or, on PostgreSQL, a copy of the one that holds a ballast.
func (m *machine) newDatabase(ctx context.Context, ballast string) (string, error) {
	if ballast == "" {
		return m.server.NewDatabase(ctx)
	}
	template, err := m.template(ctx, ballast)
	if err != nil {
		return "", fmt.Errorf("store the ballast: %w", err)
	}
	admin, err := dbtest.Open(m.server.URL())
	if err != nil {
		return "", err
	}
	defer admin.Close()
	// FILE_COPY ends with a checkpoint, so it leaves no writing for the run to share the disk with.
	name := dbtest.DB{URL: template}.Name()
	_, err = admin.ExecContext(ctx, fmt.Sprintf("CREATE DATABASE %[1]s_copy TEMPLATE %[1]s STRATEGY FILE_COPY", name))
	return strings.Replace(template, name, name+"_copy", 1), err
}

func (m *machine) template(ctx context.Context, ballast string) (string, error) {
	if url, ok := m.templates[ballast]; ok {
		return url, nil
	}
	url, err := m.server.NewDatabase(ctx)
	if err != nil {
		return "", err
	}
	if _, err := m.drive(ctx, url, "ballast", quartzite(0).with(ballast)); err != nil {
		return "", errors.Join(err, m.server.DropDatabase(ctx, url))
	}
	m.templates[ballast] = url
	return url, nil
}

func (m *machine) serve(ctx context.Context, engine dbtest.Engine) (err error) {
	if m.server != nil && m.engine == engine {
		return nil
	}
	m.stop()
	m.engine, m.templates = engine, map[string]string{}
	m.server, err = dbtest.Start(ctx, engine, dbtest.Options{Durable: true, CacheBytes: cacheBytes})
	return err
}

func (m *machine) stop() {
	if m.server == nil {
		return
	}
	if err := m.server.Stop(); err != nil {
		log.Print(err)
	}
	m.server = nil
}
