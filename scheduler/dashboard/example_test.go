package dashboard_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/quartzite/quartzite/jobstore/sqlstore/urlstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/scheduler/dashboard"
)

func Example() {
	ctx := context.Background()
	store, err := urlstore.Open(ctx, "sqlite::memory:")
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
	client, err := scheduler.NewClient(store, scheduler.ClientConfig{})
	if err != nil {
		log.Panic(err)
	}
	handler, err := dashboard.New(client, dashboard.Config{Auth: dashboard.Tokens("read-this-from-the-environment", "")})
	if err != nil {
		log.Panic(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/ops/", http.StripPrefix("/ops", handler))

	request, reply := httptest.NewRequest(http.MethodGet, "/ops/api/v1/preview?schedule=0+9+*+*+MON&after=2027-03-02T00:00:00Z&count=1", nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer read-this-from-the-environment")
	mux.ServeHTTP(reply, request)
	var preview struct{ Slots []string }
	if err := json.NewDecoder(reply.Body).Decode(&preview); err != nil {
		log.Panic(err)
	}
	fmt.Println(preview.Slots)
	// Output: [2027-03-08T09:00:00Z]
}
