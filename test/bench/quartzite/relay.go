package main

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"net/url"
	"slices"
	"time"
)

// relay serves a database on another loopback port, and returns its URL there. Each connection's bytes to
// the server go through up, and those from it through down.
func relay(databaseURL string, up, down func(to io.Writer, from io.Reader)) string {
	target, listener := must(url.Parse(databaseURL)), must(net.Listen("tcp", "127.0.0.1:0"))
	go func(address string) {
		for {
			client := must(listener.Accept())
			server := must(net.Dial("tcp", address))
			go func() { up(server, client); _ = server.Close() }()
			go func() { down(client, server); _ = client.Close() }()
		}
	}(target.Host)
	target.Host = listener.Addr().String()
	return target.String()
}

func pass(to io.Writer, from io.Reader) { _, _ = io.Copy(to, from) }

// delayed holds each piece back, without limiting how many are on their way.
func delayed(delay time.Duration) func(io.Writer, io.Reader) {
	type piece struct {
		data []byte
		due  time.Time
	}
	return func(to io.Writer, from io.Reader) {
		pieces := make(chan piece, 4096)
		go func() {
			defer close(pieces)
			for buffer := make([]byte, 256<<10); ; {
				n, err := from.Read(buffer)
				if err != nil {
					return
				}
				pieces <- piece{slices.Clone(buffer[:n]), time.Now().Add(delay)}
			}
		}()
		for p := range pieces {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data)
		}
	}
}

// counting calls statement for each Query and Execute message of a PostgreSQL client without TLS.
func counting(statement func()) func(io.Writer, io.Reader) {
	return func(to io.Writer, from io.Reader) {
		messages := bufio.NewReader(io.TeeReader(from, to))
		for started := false; ; started = true {
			if started { // the start-up message has no type
				if kind, _ := messages.ReadByte(); kind == 'Q' || kind == 'E' {
					statement()
				}
			}
			var length int32
			if binary.Read(messages, binary.BigEndian, &length) != nil {
				return
			}
			_, _ = messages.Discard(int(length) - 4)
		}
	}
}
