// Command driver lets the tests run Argo CD's own code without installing Argo CD.
//
//	driver serve-plugin DIR   serve DIR/plugin.yaml, as the sidecar does
//	driver generate           render an Application, as the repo server does
//	driver status             compare an Application with a cluster, as the controller does
//	driver sync               run one sync operation to its end, as the controller does
//	driver expand             make an ApplicationSet's Applications, as its controller does
//	driver health             assess objects with the health checks of argocd-cm, as the controller does
//
// The last five read a request as JSON on stdin and write their answer as JSON on stdout.
//
// Through a link named argocd-application-controller, argocd-repo-server or argocd-cmp-server it is that program, for
// a cluster that cannot pull Argo CD's image.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/argoproj/argo-cd/v3/cmpserver"
	"github.com/argoproj/argo-cd/v3/cmpserver/plugin"
	"github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	log "github.com/sirupsen/logrus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

type request struct {
	Application v1alpha1.Application `json:"application"`
	// Settings is the data of argocd-cm.
	Settings map[string]string `json:"settings"`
	// Checkouts gives the folder for each repoURL. Rendering may write to it.
	Checkouts map[string]string `json:"checkouts"`
	Revision  string            `json:"revision"`

	// For generate, which has no cluster to ask.
	KubeVersion string   `json:"kubeVersion"`
	APIVersions []string `json:"apiVersions"`
	Untracked   bool     `json:"untracked"`

	// For status and sync.
	Cluster        v1alpha1.Cluster       `json:"cluster"`
	Operation      v1alpha1.SyncOperation `json:"operation"`
	TimeoutSeconds float64                `json:"timeoutSeconds"`

	// For health.
	Objects []unstructured.Unstructured `json:"objects"`

	// For expand.
	ApplicationSet v1alpha1.ApplicationSet `json:"applicationSet"`
	ClusterSecrets []corev1.Secret         `json:"clusterSecrets"`
}

type command func(context.Context, *request) (any, error)

var commands = map[string]command{
	"generate": installed((*installation).generate),
	"status":   installed((*installation).status),
	"sync":     installed((*installation).sync),
	"expand":   expand,
	"health":   installed((*installation).health),
}

// installed makes a command of a step that needs the application controller.
func installed(step func(*installation, context.Context) (any, error)) command {
	return func(ctx context.Context, req *request) (any, error) {
		argoCD, err := install(ctx, req)
		if err != nil {
			return nil, err
		}
		return step(argoCD, ctx)
	}
}

func main() {
	if err := run(filepath.Base(os.Args[0]), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(name string, args []string) error {
	if component := components[name]; component != nil {
		return component().Execute()
	}
	if len(args) == 2 && args[0] == "serve-plugin" {
		return servePlugin(args[1])
	}
	if len(args) != 1 || commands[args[0]] == nil {
		return errors.New("usage: driver serve-plugin DIR | generate | status | sync | expand | health")
	}
	// Libraries print to stdout too, where they would spoil the answer.
	answers := json.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr
	log.SetLevel(log.FatalLevel)

	var req request
	if err := json.NewDecoder(os.Stdin).Decode(&req); err != nil {
		return fmt.Errorf("reading the request: %w", err)
	}
	answer, err := commands[args[0]](context.Background(), &req)
	if err != nil {
		return err
	}
	return answers.Encode(answer)
}

func servePlugin(folder string) error {
	config, err := plugin.ReadPluginConfig(folder)
	if err != nil {
		return err
	}
	server, err := cmpserver.NewServer(plugin.CMPServerInitConstants{PluginConfig: *config})
	if err != nil {
		return err
	}
	server.Run()
	return nil
}
