package main

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/argoproj/argo-cd/v3/applicationset/controllers/template"
	"github.com/argoproj/argo-cd/v3/applicationset/generators"
	"github.com/argoproj/argo-cd/v3/applicationset/services"
	"github.com/argoproj/argo-cd/v3/applicationset/utils"
	"github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v3/util/git"
	log "github.com/sirupsen/logrus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

// expand runs the ApplicationSet controller's generators and templates. Cluster Secrets are held in memory.
func expand(ctx context.Context, req *request) (any, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, v1alpha1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	store := fake.NewClientBuilder().WithScheme(scheme).WithObjects(openProject("default"))
	for i := range req.ClusterSecrets {
		store.WithObjects(&req.ClusterSecrets[i])
	}
	client := store.Build()
	repos := checkouts{folders: req.Checkouts}
	all := generators.GetGenerators(ctx, client, nil, ownNamespace, repos, nil, generators.SCMConfig{}, nil)
	apps, _, err := template.GenerateApplications(
		log.NewEntry(log.StandardLogger()), req.ApplicationSet, all, &utils.Render{}, client,
	)
	return apps, err
}

// checkouts answers git generators from local Git checkouts, as a repo server with its default settings does.
type checkouts struct {
	services.Repos
	folders map[string]string
}

func (c checkouts) GetFiles(
	ctx context.Context, url, _, _, pattern string, _ bool, _ *v1alpha1.SourceIntegrity,
) (map[string][]byte, error) {
	client, err := git.NewClientExt(url, c.folders[url], git.NopCreds{}, false, false, "", "")
	if err != nil {
		return nil, err
	}
	names, err := client.LsFiles(ctx, pattern, false)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, name := range names {
		if files[name], err = os.ReadFile(filepath.Join(c.folders[url], name)); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (c checkouts) GetDirectories(
	_ context.Context, url, _, _ string, _ bool, _ *v1alpha1.SourceIntegrity,
) ([]string, error) {
	var found []string
	err := fs.WalkDir(os.DirFS(c.folders[url]), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || path == "." {
			return err
		}
		if strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		found = append(found, path)
		return nil
	})
	return found, err
}
