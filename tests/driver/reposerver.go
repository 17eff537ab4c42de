package main

import (
	"context"
	"fmt"
	"os"

	"github.com/argoproj/argo-cd/v3/reposerver/apiclient"
	"github.com/argoproj/argo-cd/v3/reposerver/repository"
	apppath "github.com/argoproj/argo-cd/v3/util/app/path"
	"github.com/argoproj/argo-cd/v3/util/git"
	utilio "github.com/argoproj/argo-cd/v3/util/io"
	"google.golang.org/grpc"
	"k8s.io/apimachinery/pkg/api/resource"
)

// The repo server's default for a directory source.
var maxDirectorySize = resource.MustParse("10M")

// A repoServer answers the controller from local folders with the repo server's own GenerateManifests.
// Only fetching is left out. Like the real one, it renders a source once for each revision.
type repoServer struct {
	apiclient.RepoServerServiceClient
	request  *request
	paths    utilio.TempPaths
	rendered map[string]*apiclient.ManifestResponse
}

func newRepoServer(req *request) *repoServer {
	paths := utilio.NewRandomizedTempPaths(os.TempDir())
	for url, folder := range req.Checkouts {
		paths.Add(git.NormalizeGitURL(url), folder)
	}
	return &repoServer{request: req, paths: paths, rendered: map[string]*apiclient.ManifestResponse{}}
}

func (r *repoServer) NewRepoServerClient() (utilio.Closer, apiclient.RepoServerServiceClient, error) {
	return utilio.NopCloser, r, nil
}

func (r *repoServer) GenerateManifest(
	ctx context.Context, query *apiclient.ManifestRequest, _ ...grpc.CallOption,
) (*apiclient.ManifestResponse, error) {
	key := query.ApplicationSource.String()
	if r.rendered[key] == nil {
		response, err := r.render(ctx, query)
		if err != nil {
			return nil, err
		}
		response.Revision = r.request.Revision
		r.rendered[key] = response
	}
	return r.rendered[key], nil
}

func (r *repoServer) render(ctx context.Context, query *apiclient.ManifestRequest) (*apiclient.ManifestResponse, error) {
	// Rendering merges .argocd-source.yaml into the source, which must not reach the controller's copy.
	source := query.ApplicationSource.DeepCopy()
	query.ApplicationSource = source
	if source.IsRef() && source.Path == "" && source.Chart == "" {
		return &apiclient.ManifestResponse{}, nil
	}
	root, known := r.request.Checkouts[source.RepoURL]
	if !known {
		return nil, fmt.Errorf("no checkout of %s", source.RepoURL)
	}
	if err := apppath.CheckOutOfBoundsSymlinks(root); err != nil {
		return nil, err
	}
	folder, err := apppath.Path(root, source.Path)
	if err != nil {
		return nil, err
	}
	if query.KubeVersion == "" {
		query.KubeVersion, query.ApiVersions = r.request.KubeVersion, r.request.APIVersions
	}
	if r.request.Untracked {
		query.AppLabelKey = ""
	}
	return repository.GenerateManifests(
		ctx, folder, root, r.request.Revision, query, false, git.NoopCredsStore{}, maxDirectorySize, r.paths,
	)
}
