package main

import (
	"context"
	"encoding/json"
	"reflect"
	"time"

	"github.com/argoproj/argo-cd/gitops-engine/v3/pkg/diff"
	"github.com/argoproj/argo-cd/gitops-engine/v3/pkg/health"
	"github.com/argoproj/argo-cd/v3/controller"
	"github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v3/util/lua"
)

const (
	// Lets a burst of changes cost one comparison.
	shortestPause = 200 * time.Millisecond
	// Untracked objects, such as CRDs, wake nobody.
	longestPause = time.Second
)

func (a *installation) generate(ctx context.Context) (any, error) {
	labelKey, err := a.settings.GetAppInstanceLabelKey()
	if err != nil {
		return nil, err
	}
	sources := a.Application.Spec.GetSources()
	revisions := make([]string, len(sources))
	objects, _, _, err := a.manager.GetRepoObjs(
		ctx, &a.Application, sources, labelKey, revisions, true, true, nil, a.project, false,
	)
	return objects, err
}

// sync repeats the controller's step until the operation ends. Past the timeout, its phase is still Running.
func (a *installation) sync(ctx context.Context) (any, error) {
	if policy := a.Application.Spec.SyncPolicy; policy != nil {
		a.Operation.SyncOptions = policy.SyncOptions
	}
	state := controller.NewOperationState(v1alpha1.Operation{Sync: &a.Operation})
	var deadline time.Time
	for {
		a.manager.SyncAppState(ctx, &a.Application, a.project, state)
		if deadline.IsZero() {
			// The first step renders and reads the whole cluster, which says nothing about the sync's progress.
			deadline = time.Now().Add(time.Duration(a.TimeoutSeconds * float64(time.Second)))
		}
		if state.Phase.Completed() || time.Now().After(deadline) {
			return map[string]any{"operation": state, "conditions": a.Application.Status.Conditions}, nil
		}
		time.Sleep(shortestPause)
		select {
		case <-a.changed:
		case <-time.After(longestPause):
		}
	}
}

// health gives each object's health, or null for one that has none.
func (a *installation) health(context.Context) (any, error) {
	overrides, err := a.settings.GetResourceOverrides()
	if err != nil {
		return nil, err
	}
	statuses := make([]*health.HealthStatus, len(a.Objects))
	for i := range a.Objects {
		if statuses[i], err = health.GetResourceHealth(&a.Objects[i], lua.ResourceHealthOverrides(overrides)); err != nil {
			return nil, err
		}
	}
	return statuses, nil
}

type comparedResource struct {
	v1alpha1.ResourceStatus
	Live      json.RawMessage `json:"live,omitempty"`
	Predicted json.RawMessage `json:"predicted,omitempty"`
}

func (a *installation) status(ctx context.Context) (any, error) {
	spec := a.Application.Spec
	sources := spec.GetSources()
	comparison, err := a.manager.CompareAppState(
		ctx, &a.Application, a.project, make([]string, len(sources)), sources, true, true, nil, spec.HasMultipleSources(),
	)
	if err != nil {
		return nil, err
	}
	diffs := field[*diff.DiffResultList](comparison, "diffResultList").Diffs
	resources := []comparedResource{}
	for i, status := range field[[]v1alpha1.ResourceStatus](comparison, "resources") {
		resource := comparedResource{ResourceStatus: status}
		if status.Status == v1alpha1.SyncStatusCodeOutOfSync {
			resource.Live, resource.Predicted = diffs[i].NormalizedLive, diffs[i].PredictedLive
		}
		resources = append(resources, resource)
	}
	return map[string]any{
		"sync":       comparison.GetSyncStatus().Status,
		"health":     comparison.GetHealthStatus(),
		"resources":  resources,
		"conditions": a.Application.Status.Conditions,
	}, nil
}

// field reads a field that the controller's comparison has no getter for.
func field[T any](pointer any, name string) T {
	return *(*T)(reflect.ValueOf(pointer).Elem().FieldByName(name).Addr().UnsafePointer())
}
