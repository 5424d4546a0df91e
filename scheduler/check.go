package scheduler

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

func invalid(what, format string, args ...any) error {
	return fmt.Errorf("%w %s: %s", ErrInvalid, what, fmt.Sprintf(format, args...))
}

// notNegative refuses a setting below zero.
func notNegative[N ~int | ~int64](what string, value N) error {
	if value < 0 {
		return invalid(what, "%v is negative", value)
	}
	return nil
}

// checkKeys refuses keys that cannot be stored, before they reach the database.
func checkKeys(what string, keys ...string) error {
	for _, key := range keys {
		if err := model.CheckKey(what, key); err != nil {
			return err
		}
	}
	return nil
}

// checkFilter is checkKeys for values that may be empty.
func checkFilter(values ...string) error {
	for _, value := range values {
		if err := model.CheckPrefix("filter", value); err != nil {
			return err
		}
	}
	return nil
}

func checkReason(reason string) error {
	return model.CheckSize("the reason", len(reason), model.MaxText)
}

func checkArgs(args json.RawMessage) ([]byte, error) {
	if err := model.CheckSize("the arguments' JSON", len(args), model.MaxArgs); err != nil {
		return nil, err
	}
	if len(args) > 0 && (!json.Valid(args) || !utf8.Valid(args)) {
		return nil, invalid("arguments", "they are not JSON")
	}
	return args, nil
}

func checkStore(store jobstore.Store) error {
	if store == nil {
		return invalid("store", "it is nil")
	}
	return nil
}
