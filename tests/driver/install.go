package main

import (
	"context"
	"encoding/json"
	"net/http"

	enginekube "github.com/argoproj/argo-cd/gitops-engine/v3/pkg/utils/kube"
	"github.com/argoproj/argo-cd/v3/common"
	"github.com/argoproj/argo-cd/v3/controller"
	livestate "github.com/argoproj/argo-cd/v3/controller/cache"
	"github.com/argoproj/argo-cd/v3/controller/metrics"
	"github.com/argoproj/argo-cd/v3/controller/sharding"
	"github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	appfake "github.com/argoproj/argo-cd/v3/pkg/client/clientset/versioned/fake"
	"github.com/argoproj/argo-cd/v3/util/argo"
	"github.com/argoproj/argo-cd/v3/util/argo/normalizers"
	"github.com/argoproj/argo-cd/v3/util/db"
	"github.com/argoproj/argo-cd/v3/util/kube"
	"github.com/argoproj/argo-cd/v3/util/settings"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
)

const ownNamespace = "argocd"

// An installation is the application controller's state manager with all that it needs. Argo CD's own
// configuration is held in memory, so the destination cluster holds only what the test puts there.
type installation struct {
	*request
	project  *v1alpha1.AppProject
	settings *settings.SettingsManager
	manager  controller.AppStateManager
	// changed is signalled when the controller would be woken by an object of the app.
	changed chan struct{}
}

func install(ctx context.Context, req *request) (*installation, error) {
	app := &req.Application
	// The controller does this before all else, which removes a source's empty blocks.
	app.Spec = *argo.NormalizeApplicationSpec(&app.Spec)
	if app.Namespace == "" {
		app.Namespace = ownNamespace
	}
	// Whatever the Application says, the only cluster is the test's.
	app.Spec.Destination.Name, app.Spec.Destination.Server = "", req.Cluster.Server

	store, err := configuration(req)
	if err != nil {
		return nil, err
	}
	// Never started: the manager only counts into it.
	counters, err := metrics.NewMetricsServer("", nil, nil, func(*http.Request) error { return nil }, nil, nil)
	if err != nil {
		return nil, err
	}
	argoCD := &installation{
		request:  req,
		project:  openProject(app.Spec.GetProject()),
		settings: settings.NewSettingsManager(ctx, store, ownNamespace),
		changed:  make(chan struct{}, 1),
	}
	database := db.NewDB(ownNamespace, argoCD.settings, store)
	tracking := argo.NewResourceTracking()
	shards := sharding.NewClusterSharding(database, 0, 1, common.DefaultShardingAlgorithm)
	shards.Add(&req.Cluster)
	live := livestate.NewLiveStateCache(database, nil, argoCD.settings, counters, argoCD.notify, shards, tracking)
	if err := live.Init(); err != nil {
		return nil, err
	}
	unlimited := func(string) (enginekube.CleanupFunc, error) { return func() {}, nil }
	argoCD.manager = controller.NewAppStateManager(
		database, appfake.NewSimpleClientset(app), newRepoServer(req), ownNamespace, kube.NewKubectl(), unlimited,
		argoCD.settings, live, counters, nil, 0, tracking, true, 0, false, normalizers.IgnoreNormalizerOpts{},
	)
	return argoCD, nil
}

func (a *installation) notify(apps map[string]bool, _ corev1.ObjectReference) {
	if len(apps) == 0 {
		return
	}
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

func configuration(req *request) (*fake.Clientset, error) {
	access, err := json.Marshal(req.Cluster.Config)
	if err != nil {
		return nil, err
	}
	named := func(name, label, value string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name, Namespace: ownNamespace, Labels: map[string]string{label: value}}
	}
	const partOf = "app.kubernetes.io/part-of"
	return fake.NewSimpleClientset(
		&corev1.ConfigMap{ObjectMeta: named(common.ArgoCDConfigMapName, partOf, "argocd"), Data: req.Settings},
		&corev1.Secret{
			ObjectMeta: named(common.ArgoCDSecretName, partOf, "argocd"),
			Data:       map[string][]byte{"server.secretkey": []byte("unused")},
		},
		&corev1.Secret{
			ObjectMeta: named("destination", common.LabelKeySecretType, common.LabelValueSecretTypeCluster),
			Data:       map[string][]byte{"name": []byte("bed"), "server": []byte(req.Cluster.Server), "config": access},
		},
	), nil
}

// openProject allows everything, like the default project.
func openProject(name string) *v1alpha1.AppProject {
	return &v1alpha1.AppProject{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: ownNamespace},
		Spec: v1alpha1.AppProjectSpec{
			SourceRepos:              []string{"*"},
			SourceNamespaces:         []string{"*"},
			Destinations:             []v1alpha1.ApplicationDestination{{Server: "*", Namespace: "*"}},
			ClusterResourceWhitelist: []v1alpha1.ClusterResourceRestrictionItem{{Group: "*", Kind: "*"}},
		},
	}
}
