package catalog

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Version is one version of a manifest. It is stored, as JSON, so that any node can work out what the
// live versions declare between them.
type Version struct {
	Name string `json:"-"`
	Hash string `json:"-"`

	Jobs      []declaredJob     `json:"jobs,omitempty"`
	Calendars map[string]string `json:"calendars,omitempty"`

	packed []byte
}

type declaredJob struct {
	Key  string `json:"key"`
	Kind string `json:"kind"`
	Spec string `json:"spec,omitzero"`
	Args string `json:"args,omitzero"`
	// Private says that only nodes whose own manifest has the job can run it.
	Private  bool              `json:"private,omitzero"`
	Triggers []declaredTrigger `json:"triggers,omitempty"`
}

type declaredTrigger struct {
	Key      string `json:"key"`
	Schedule string `json:"schedule"`
	Calendar string `json:"calendar,omitzero"`
	Spec     string `json:"spec,omitzero"`
	Args     string `json:"args,omitzero"`
	Rank     int64  `json:"rank,omitzero"`
}

// NewVersion packs a manifest. Its hash does not depend on the order of the definitions. Every trigger
// belongs to one of the jobs, and private says which kinds need the node's own manifest.
func NewVersion(name string, definitions Definitions, calendars map[string]string, private func(kind string) bool) (*Version, error) {
	triggers := map[string][]declaredTrigger{}
	for _, t := range definitions.Triggers {
		triggers[t.Job] = append(triggers[t.Job], declaredTrigger{t.Key, t.Schedule, t.Calendar, t.Spec, string(t.Args), t.Rank})
	}
	v := &Version{Name: name, Calendars: calendars}
	v.Jobs = engine.Map(definitions.Jobs, func(j *jobstore.Job) declaredJob {
		slices.SortFunc(triggers[j.Key], func(a, b declaredTrigger) int { return cmp.Compare(a.Key, b.Key) })
		return declaredJob{j.Key, j.Kind, j.Spec, string(j.Args), private(j.Kind), triggers[j.Key]}
	})
	slices.SortFunc(v.Jobs, func(a, b declaredJob) int { return cmp.Compare(a.Key, b.Key) })
	text, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	if err := model.CheckSize("the manifest", len(text), model.MaxManifest); err != nil {
		return nil, err
	}
	sum := sha256.Sum256(text)
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write(text) // a buffer takes everything
	err = zip.Close()
	v.Hash, v.packed = hex.EncodeToString(sum[:8]), packed.Bytes()
	return v, err
}

// Declares reports whether the version has a job.
func (v *Version) Declares(job string) bool {
	_, found := slices.BinarySearchFunc(v.Jobs, job, func(j declaredJob, key string) int { return cmp.Compare(j.Key, key) })
	return found
}

func unpackVersion(entry jobstore.Entry) (*Version, error) {
	parts := model.SplitKey(entry.Key)
	v := &Version{Name: parts[0], Hash: parts[len(parts)-1]}
	zip, err := gzip.NewReader(bytes.NewReader(entry.Value))
	if err != nil {
		return nil, err
	}
	return v, json.NewDecoder(zip).Decode(v)
}

// merge returns what some versions, newest first, declare between them. Each job, trigger and calendar
// is as the newest version that has it says.
func merge(versions []*Version) (merged Definitions, calendars map[string]string) {
	calendars = map[string]string{}
	jobs, triggers := map[string]bool{}, map[string]bool{}
	for _, v := range versions {
		for name, text := range v.Calendars {
			calendars[name] = cmp.Or(calendars[name], text)
		}
		for _, job := range v.Jobs {
			if jobs[job.Key] {
				continue
			}
			jobs[job.Key] = true
			var notes model.JobNotes
			if job.Private {
				notes.Audience = model.ManifestAudience(v.Name)
				if slices.ContainsFunc(versions, func(other *Version) bool { return !other.Declares(job.Key) }) {
					notes.Audience = v.Hash
				}
			}
			merged.Jobs = append(merged.Jobs, jobstore.Job{Key: job.Key, Kind: job.Kind, Spec: job.Spec, Args: []byte(job.Args), Notes: model.Encode(&notes)})
			for _, t := range job.Triggers {
				if !triggers[t.Key] {
					triggers[t.Key] = true
					merged.Triggers = append(merged.Triggers, jobstore.Trigger{
						Key: t.Key, Job: job.Key, Schedule: t.Schedule, Calendar: t.Calendar, Spec: t.Spec, Args: []byte(t.Args), Rank: t.Rank,
					})
				}
			}
		}
	}
	return merged, calendars
}
