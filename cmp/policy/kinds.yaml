# What is known about kinds. This is a policy, and your own extends it under the same key: see docs/reference/kinds.md.
version: 1
kinds:
  # Installers that may bring any CRD. One can install those below it, and not those above.
  - group: operators.coreos.com
    kinds: [Subscription]
    installs: ["*"]
    needs: [operators.coreos.com/OperatorGroup, operators.coreos.com/CatalogSource]
    waitsFor: an approval
    when: {spec.installPlanApproval: Manual}
    approvedBy: operators.coreos.com/installplans
  - group: olm.operatorframework.io
    kinds: [ClusterExtension]
    installs: ["*"]
    needs: [olm.operatorframework.io/ClusterCatalog]
  - group: helm.cattle.io
    kinds: [HelmChart]
    installs: ["*"]
    needs: [helm.cattle.io/HelmChartConfig]
  - group: pkg.crossplane.io
    kinds: [Provider, Configuration]
    installs: ["*"]
    needs:
      - pkg.crossplane.io/ControllerConfig
      - pkg.crossplane.io/DeploymentRuntimeConfig
      - pkg.crossplane.io/ImageConfig
      - apiextensions.crossplane.io/ManagedResourceActivationPolicy
    waitsFor: an active revision
    when: {spec.revisionActivationPolicy: Manual}
  - {group: pkg.crossplane.io, kinds: [Provider], degradedAtFirst: true}

  # Resources that make their operator install more.
  - {group: fluxcd.controlplane.io, kinds: [FluxInstance], installs: ["*.toolkit.fluxcd.io", source.extensions.fluxcd.io]}
  - {group: operator.knative.dev, kinds: [KnativeServing], installs: [serving.knative.dev, "*.internal.knative.dev"]}
  - group: operator.knative.dev
    kinds: [KnativeEventing]
    installs: [eventing.knative.dev, flows.knative.dev, messaging.knative.dev, sinks.knative.dev, sources.knative.dev]
  - {group: operator.tekton.dev, kinds: [TektonConfig, TektonPipeline], installs: [tekton.dev, resolution.tekton.dev]}
  - group: operator.tekton.dev
    kinds: [TektonConfig, TektonTrigger]
    installs: [triggers.tekton.dev]
    needs: [operator.tekton.dev/TektonPipeline]
  - {group: operator.cluster.x-k8s.io, kinds: ["*Provider"], needs: [operator.cluster.x-k8s.io/CoreProvider]}
  - {group: operator.cluster.x-k8s.io, kinds: [CoreProvider], installs: [cluster.x-k8s.io, runtime.cluster.x-k8s.io]}
  - {group: operator.cluster.x-k8s.io, kinds: [CoreProvider, AddonProvider], installs: [addons.cluster.x-k8s.io]}
  - {group: operator.cluster.x-k8s.io, kinds: [CoreProvider, IPAMProvider], installs: [ipam.cluster.x-k8s.io]}
  - {group: operator.cluster.x-k8s.io, kinds: [InfrastructureProvider], installs: [infrastructure.cluster.x-k8s.io]}
  - group: operator.cluster.x-k8s.io
    kinds: [BootstrapProvider, InfrastructureProvider]
    installs: [bootstrap.cluster.x-k8s.io]
  - group: operator.cluster.x-k8s.io
    kinds: [ControlPlaneProvider, InfrastructureProvider]
    installs: [controlplane.cluster.x-k8s.io]
  - group: kubevirt.io
    kinds: [KubeVirt]
    installs:
      - kubevirt.io
      - clone.kubevirt.io
      - export.kubevirt.io
      - instancetype.kubevirt.io
      - migrations.kubevirt.io
      - pool.kubevirt.io
      - snapshot.kubevirt.io
  - {group: cdi.kubevirt.io, kinds: [CDI], installs: [cdi.kubevirt.io]}
  - {group: hco.kubevirt.io, kinds: [HyperConverged], installs: [kubevirt.io, "*.kubevirt.io"]}
  - {group: maistra.io, kinds: [ServiceMeshControlPlane], installs: ["*.istio.io"]}
  - group: operator.open-cluster-management.io
    kinds: [MultiClusterHub]
    installs: ["*.open-cluster-management.io", hive.openshift.io]
  - {group: install.istio.io, kinds: [IstioOperator], installs: ["*.istio.io"]}
  - {group: operator.tigera.io, kinds: [APIServer], installs: [projectcalico.org], needs: [operator.tigera.io/Installation]}
  - group: operator.tigera.io
    kinds: [GatewayAPI]
    installs: [gateway.networking.k8s.io, gateway.envoyproxy.io]
    needs: [operator.tigera.io/Installation]

  # Resources that spell out the CRD that is made from them.
  - group: templates.gatekeeper.sh
    kinds: [ConstraintTemplate]
    defines: [{group: constraints.gatekeeper.sh, kind: "{spec.crd.spec.names.kind}", plural: "{metadata.name}"}]
  - group: apiextensions.crossplane.io
    kinds: [CompositeResourceDefinition]
    defines:
      - {group: "{spec.group}", kind: "{spec.names.kind}", plural: "{spec.names.plural}"}
      - {group: "{spec.group}", kind: "{spec.claimNames.kind}", plural: "{spec.claimNames.plural}"}
  - group: kro.run
    kinds: [ResourceGraphDefinition]
    defines: [{group: "{spec.schema.group}", kind: "{spec.schema.kind}"}, {group: kro.run, kind: "{spec.schema.kind}"}]

  # Resources that make Secrets.
  - {group: cert-manager.io, kinds: [Certificate], secrets: ["{spec.secretName}"], stateless: true}
  - {group: external-secrets.io, kinds: [ExternalSecret], secrets: ["{spec.target.name|metadata.name}"], stateless: true}
  - {group: bitnami.com, kinds: [SealedSecret], secrets: ["{spec.template.metadata.name|metadata.name}"], stateless: true}
  - {group: secrets.hashicorp.com, kinds: ["*Secret"], secrets: ["{spec.destination.name}"], stateless: true}
  - {group: onepassword.com, kinds: [OnePasswordItem], secrets: ["{metadata.name}"], stateless: true}
  - {group: postgresql.cnpg.io, kinds: [Cluster], secrets: ["{metadata.name}-app", "{metadata.name}-superuser"]}
  - {group: kafka.strimzi.io, kinds: [KafkaUser], secrets: ["{metadata.name}"]}
  - {group: kafka.strimzi.io, kinds: [KafkaTopic, KafkaUser], needs: [kafka.strimzi.io/Kafka]}
  - {group: kafka.strimzi.io, kinds: [Kafka], needs: [kafka.strimzi.io/KafkaNodePool]}

  # Kinds whose finalizer is removed by what another object runs. That object must be deleted later.
  - {group: kafka.strimzi.io, kinds: [KafkaTopic], finalizedBy: [kafka.strimzi.io/Kafka]}
  - {group: "*.upbound.io", kinds: ["*"], finalizedBy: [pkg.crossplane.io/Provider]}
  - {group: "*.crossplane.io", kinds: ["*"], finalizedBy: [pkg.crossplane.io/Provider]}
  - {group: pkg.crossplane.io, kinds: ["*"], finalizedBy: []}
  - {group: "*apiextensions.crossplane.io", kinds: ["*"], finalizedBy: []}
  - {group: networking.k8s.io, kinds: [Ingress], finalizedBy: [networking.k8s.io/IngressClass]}
  - {group: "", kinds: [PersistentVolumeClaim], finalizedBy: [storage.k8s.io/CSIDriver]}

  # Kinds whose deletion deletes stored data.
  - {group: "", kinds: [PersistentVolumeClaim], holdsData: true}
  - {group: postgresql.cnpg.io, kinds: [Cluster], holdsData: true}
  - {group: kafka.strimzi.io, kinds: [KafkaTopic], holdsData: true}
  - {group: rabbitmq.com, kinds: [RabbitmqCluster], holdsData: true}
  - {group: elasticsearch.k8s.elastic.co, kinds: [Elasticsearch], holdsData: true}

  # Fields that the API server does not let change, each with its default. With null, the cluster may choose one.
  - {group: apps, kinds: [DaemonSet, Deployment, ReplicaSet, StatefulSet], immutable: {spec.selector: null}}
  - group: apps
    kinds: [StatefulSet]
    immutable: {spec.podManagementPolicy: OrderedReady, spec.serviceName: "", spec.volumeClaimTemplates: []}
  - group: batch
    kinds: [Job]
    immutable: {spec.completionMode: NonIndexed, spec.completions: 1, spec.selector: null, spec.template: null}
  - group: ""
    kinds: [PersistentVolume]
    immutable: {spec.csi.driver: "", spec.csi.volumeHandle: "", spec.hostPath.path: "", spec.local.path: "",
                spec.nfs.path: "", spec.nfs.server: "", spec.volumeMode: Filesystem}
  - group: ""
    kinds: [PersistentVolumeClaim]
    immutable: {spec.accessModes: null, spec.storageClassName: null, spec.volumeMode: Filesystem, spec.volumeName: null}
  - {group: "", kinds: [Secret], immutable: {type: Opaque}}
  - {group: "", kinds: [Service], immutable: {spec.clusterIP: null}}
  - {group: networking.k8s.io, kinds: [IngressClass], immutable: {spec.controller: null}}
  - {group: rbac.authorization.k8s.io, kinds: ["*RoleBinding"], immutable: {roleRef.kind: null, roleRef.name: null}}
  - {group: scheduling.k8s.io, kinds: [PriorityClass], immutable: {value: 0}}
  - group: storage.k8s.io
    kinds: [StorageClass]
    immutable: {parameters: {}, provisioner: null, reclaimPolicy: Delete, volumeBindingMode: Immediate}

  # Fields that name a store, an issuer, a class or a Secret.
  - group: ""
    kinds: [Pod]
    refers:
      - {field: spec.runtimeClassName, to: node.k8s.io/RuntimeClass, without: refused}
      - field: spec.priorityClassName
        to: scheduling.k8s.io/PriorityClass
        without: refused
        except: [system-cluster-critical, system-node-critical]
      - {field: spec.volumes.ephemeral.volumeClaimTemplate.spec.storageClassName, to: storage.k8s.io/StorageClass}
  - group: apps
    kinds: [StatefulSet]
    refers: [{field: spec.volumeClaimTemplates.spec.storageClassName, to: storage.k8s.io/StorageClass}]
  - {group: "", kinds: [PersistentVolumeClaim], refers: [{field: spec.storageClassName, to: storage.k8s.io/StorageClass}]}
  - group: external-secrets.io
    kinds: [ExternalSecret]
    refers:
      - {field: spec.secretStoreRef, to: external-secrets.io/SecretStore, without: degraded}
      - {field: spec.data.sourceRef.storeRef, to: external-secrets.io/SecretStore, without: degraded}
      - {field: spec.dataFrom.sourceRef.storeRef, to: external-secrets.io/SecretStore, without: degraded}
  - group: external-secrets.io
    kinds: [PushSecret]
    refers: [{field: spec.secretStoreRefs, to: external-secrets.io/SecretStore, without: degraded}]
  - {group: cert-manager.io, kinds: [Certificate], refers: [{field: spec.issuerRef, to: cert-manager.io/Issuer}]}
  - {group: cert-manager.io, kinds: ["*Issuer"], refers: [{field: spec.ca.secretName, to: /Secret, without: degraded}]}
  - group: gateway.networking.k8s.io
    kinds: [Gateway]
    refers: [{field: spec.gatewayClassName, to: gateway.networking.k8s.io/GatewayClass}]
  - group: karpenter.sh
    kinds: [NodePool]
    refers: [{field: spec.template.spec.nodeClassRef, to: karpenter.k8s.aws/EC2NodeClass, without: degraded}]

  # Where other kinds keep the template of their pods.
  - {group: "", kinds: [ReplicationController], pods: spec.template}
  - {group: batch, kinds: [CronJob], pods: spec.jobTemplate.spec.template}
  - {group: argoproj.io, kinds: [Rollout], pods: spec.template}
  - {group: apps.kruise.io, kinds: [BroadcastJob, CloneSet, DaemonSet, StatefulSet], pods: spec.template}
  - {group: apps.openshift.io, kinds: [DeploymentConfig], pods: spec.template}
  - {group: keda.sh, kinds: [ScaledJob], pods: spec.jobTargetRef.template}
  - {group: serving.knative.dev, kinds: [Configuration, Service], pods: spec.template}

  # The labels and annotations by which a pod, or its namespace, asks for an injector.
  - group: ""
    kinds: [Pod]
    injectors:
      - webhook: sidecar-injector.istio.io
        labels: [sidecar.istio.io/inject, istio.io/rev]
        namespaceLabels: [istio-injection, istio.io/rev]
        unless: [sidecar.istio.io/inject, istio-injection]
      - {webhook: linkerd-proxy-injector.linkerd.io, annotations: [linkerd.io/inject], namespaceAnnotations: [linkerd.io/inject]}
      - {webhook: kuma-injector.kuma.io, labels: [kuma.io/sidecar-injection], namespaceLabels: [kuma.io/sidecar-injection]}
      - {webhook: connect-injector.consul.hashicorp.com, annotations: [consul.hashicorp.com/connect-inject]}
      - {webhook: sidecar-injector.dapr.io, annotations: [dapr.io/enabled]}
      - {webhook: vault.hashicorp.com, annotations: [vault.hashicorp.com/agent-inject]}
      - {webhook: openbao.org, annotations: [openbao.org/agent-inject]}
      - webhook: admission.banzaicloud.com
        annotations: [vault.security.banzaicloud.io/vault-addr, vault.security.banzaicloud.io/vault-role]
        unless: [vault.security.banzaicloud.io/mutate, security.banzaicloud.io/mutate]
      - webhook: admission.bank-vaults.com
        annotations: [secrets-webhook.security.bank-vaults.io/provider]
        unless: [secrets-webhook.security.bank-vaults.io/mutate, security.bank-vaults.io/mutate]
      - {webhook: secrets-injector.1password.com, annotations: [operator.1password.io/inject]}
      - {webhook: mutation.azure-workload-identity.io, labels: [azure.workload.identity/use]}
      - {webhook: mpod.elbv2.k8s.aws, namespaceLabels: [elbv2.k8s.aws/pod-readiness-gate-inject]}
      - webhook: mpod.kb.io
        annotations: [sidecar.opentelemetry.io/inject]
        namespaceAnnotations: [sidecar.opentelemetry.io/inject]
        settings: opentelemetry.io/OpenTelemetryCollector
      - webhook: mpod.kb.io
        annotations: &languages [
          instrumentation.opentelemetry.io/inject-apache-httpd, instrumentation.opentelemetry.io/inject-dotnet,
          instrumentation.opentelemetry.io/inject-go, instrumentation.opentelemetry.io/inject-java,
          instrumentation.opentelemetry.io/inject-nginx, instrumentation.opentelemetry.io/inject-nodejs,
          instrumentation.opentelemetry.io/inject-python, instrumentation.opentelemetry.io/inject-sdk]
        namespaceAnnotations: *languages
        settings: opentelemetry.io/Instrumentation

  # The scope of common kinds. An object of a namespaced kind shows that its namespace exists, for a gate to go in.
  - {group: "*.istio.io", kinds: ["*"], scope: Namespaced}
  - {group: argoproj.io, kinds: [AnalysisTemplate, Rollout], scope: Namespaced}
  - {group: autoscaling.k8s.io, kinds: [VerticalPodAutoscaler], scope: Namespaced}
  - {group: bitnami.com, kinds: [SealedSecret], scope: Namespaced}
  - {group: cert-manager.io, kinds: [Certificate, Issuer], scope: Namespaced}
  - {group: cilium.io, kinds: [CiliumNetworkPolicy], scope: Namespaced}
  - {group: external-secrets.io, kinds: [ExternalSecret, PushSecret, SecretStore], scope: Namespaced}
  - {group: gateway.networking.k8s.io, kinds: [Gateway, "*Route", ReferenceGrant], scope: Namespaced}
  - {group: grafana.integreatly.org, kinds: ["*"], scope: Namespaced}
  - {group: helm.cattle.io, kinds: ["*"], scope: Namespaced}
  - {group: kafka.strimzi.io, kinds: ["*"], scope: Namespaced}
  - {group: keda.sh, kinds: [ScaledJob, ScaledObject, TriggerAuthentication], scope: Namespaced}
  - {group: metallb.io, kinds: ["*"], scope: Namespaced}
  - {group: monitoring.coreos.com, kinds: ["*"], scope: Namespaced}
  - {group: operators.coreos.com, kinds: [CatalogSource, OperatorGroup, Subscription], scope: Namespaced}
  - {group: postgresql.cnpg.io, kinds: [Backup, Cluster, Database, Pooler, ScheduledBackup], scope: Namespaced}
  - {group: traefik.io, kinds: ["*"], scope: Namespaced}
  - {group: cert-manager.io, kinds: [ClusterIssuer], scope: Cluster}
  - {group: external-secrets.io, kinds: ["Cluster*"], scope: Cluster}
  - {group: gateway.networking.k8s.io, kinds: [GatewayClass], scope: Cluster}
  - {group: karpenter.k8s.aws, kinds: [EC2NodeClass], scope: Cluster}

  # Kinds that only watch a workload, which therefore never needs them.
  - {group: monitoring.coreos.com, kinds: [PodMonitor, Probe, PrometheusRule, ScrapeConfig, ServiceMonitor], observes: true}
  - {group: operator.victoriametrics.com, kinds: ["VM*Scrape", VMProbe, VMRule], observes: true}
  - {group: grafana.integreatly.org, kinds: [GrafanaDashboard], observes: true}
  - {group: autoscaling.k8s.io, kinds: [VerticalPodAutoscaler], observes: true}

  # What a pod may need in order to be admitted, or to reach and be reached.
  - group: "*"
    kinds: [DaemonSet, Deployment, Job, Pod, ReplicaSet, StatefulSet]
    needs: [
      cilium.io/CiliumNetworkPolicy, cilium.io/CiliumClusterwideNetworkPolicy,
      projectcalico.org/NetworkPolicy, projectcalico.org/GlobalNetworkPolicy,
      crd.projectcalico.org/NetworkPolicy, crd.projectcalico.org/GlobalNetworkPolicy,
      k8s.cni.cncf.io/NetworkAttachmentDefinition,
      security.istio.io/AuthorizationPolicy, security.istio.io/PeerAuthentication, networking.istio.io/ServiceEntry,
      policy.linkerd.io/Server, policy.linkerd.io/ServerAuthorization, policy.linkerd.io/AuthorizationPolicy,
      policy.linkerd.io/NetworkAuthentication, policy.linkerd.io/MeshTLSAuthentication,
      security.openshift.io/SecurityContextConstraints, kyverno.io/PolicyException]

  # Objects whose health depends on something that no wave provides.
  - {group: "", kinds: [Service], waitsFor: an address, when: {spec.type: LoadBalancer}}
  - {group: networking.k8s.io, kinds: [Ingress], waitsFor: an address}
  - {group: extensions, kinds: [Ingress], waitsFor: an address}
  - {group: gateway.networking.k8s.io, kinds: [Gateway], waitsFor: an address}
  - {group: autoscaling, kinds: [HorizontalPodAutoscaler], waitsFor: a metric}

  # Groups that many operators use, and few install.
  - {group: cert-manager.io, kinds: ["*"], shared: true}
  - {group: gateway.networking.k8s.io, kinds: ["*"], shared: true}
  - {group: gateway.networking.x-k8s.io, kinds: ["*"], shared: true}
  - {group: multicluster.x-k8s.io, kinds: ["*"], shared: true}
  - {group: autoscaling.k8s.io, kinds: ["*"], shared: true}
  - {group: "*.storage.k8s.io", kinds: ["*"], shared: true}
  - {group: monitoring.coreos.com, kinds: ["*"], shared: true}
  - {group: external-secrets.io, kinds: ["*"], shared: true}
  - {group: keda.sh, kinds: ["*"], shared: true}
  - {group: "*.istio.io", kinds: ["*"], shared: true}
  - {group: "*.openshift.io", kinds: ["*"], shared: true}

  # Kinds that come with a platform. OpenShift's add-ons share three of its groups.
  - {group: apiserver.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: apps.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: authorization.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: autoscaling.openshift.io, kinds: [ClusterAutoscaler, MachineAutoscaler], platform: OpenShift}
  - {group: build.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: cloudcredential.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: config.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: config.openshift.io, kinds: [CertManager, Plugin], platform: ""}
  - {group: console.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: helm.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: image.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: imageregistry.operator.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: ingress.operator.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: insights.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: machine.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: machineconfiguration.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: monitoring.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: network.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: oauth.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: operator.openshift.io, platform: OpenShift, kinds: [Authentication, CSISnapshotController, CloudCredential,
      ClusterAPI, ClusterCSIDriver, ClusterVersionOperator, Config, Console, DNS, Etcd, EtcdBackup,
      ImageContentSourcePolicy, Ingress, IngressController, InsightsOperator, KubeAPIServer, KubeControllerManager,
      KubeScheduler, KubeStorageVersionMigrator, MachineConfiguration, Network, OLM, OpenShiftAPIServer,
      OpenShiftControllerManager, ServiceCA, Storage]}
  - {group: performance.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: project.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: quota.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: route.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: samples.operator.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: security.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: template.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: tuned.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: user.openshift.io, kinds: ["*"], platform: OpenShift}
  - {group: k8s.cni.cncf.io, kinds: ["*"], alsoOn: OpenShift}
  - {group: k8s.ovn.org, kinds: ["*"], alsoOn: OpenShift}
  - {group: metal3.io, kinds: ["*"], alsoOn: OpenShift}
  - {group: monitoring.coreos.com, kinds: ["*"], alsoOn: OpenShift}
  - {group: olm.operatorframework.io, kinds: ["*"], alsoOn: OpenShift}
  - {group: operators.coreos.com, kinds: ["*"], alsoOn: OpenShift}
  - {group: packages.operators.coreos.com, kinds: ["*"], alsoOn: OpenShift}
  - {group: snapshot.storage.k8s.io, kinds: ["*"], alsoOn: OpenShift}

  # Resources that lose nothing when they are deleted and made again.
  - {group: "*", kinds: ["*Policy", "*Issuer", "*SecretStore", SecretProviderClass, "*Job", "*Run"], stateless: true}
  - {group: argoproj.io, kinds: [Workflow], stateless: true}
  - {group: monitoring.coreos.com, kinds: [PodMonitor, PrometheusRule, Probe, ServiceMonitor], stateless: true}
  - {group: security.openshift.io, kinds: [SecurityContextConstraints], stateless: true}

  # Argo CD has no check for an Application, but most installations add one.
  - {group: argoproj.io, kinds: [Application], health: true}

  # The kinds that Argo CD 3.6 has a health check for. A test compares these lines with its source.
  - {group: "", health: true, kinds: [PersistentVolumeClaim, Pod, Service]}
  - {group: "*.cnrm.cloud.google.com", health: true, kinds: ["*"]}
  - {group: "*.crossplane.io", health: true, kinds: ["*"]}
  - {group: "*.services.k8s.aws", health: true, kinds: ["*"]}
  - {group: "*.upbound.io", health: true, kinds: ["*"]}
  - {group: acid.zalan.do, health: true, kinds: [postgresql]}
  - {group: acme.cert-manager.io, health: true, kinds: [Challenge, Order]}
  - {group: addons.cluster.x-k8s.io, health: true, kinds: [ClusterResourceSet]}
  - {group: addons.projectcapsule.dev, health: true, kinds: [GlobalSopsSecret, SopsProvider, SopsSecret]}
  - {group: apiextensions.k8s.io, health: true, kinds: [CustomResourceDefinition]}
  - {group: apiregistration.k8s.io, health: true, kinds: [APIService]}
  - {group: apps, health: true, kinds: [DaemonSet, Deployment, ReplicaSet, StatefulSet]}
  - {group: apps.3scale.net, health: true, kinds: [APIManager]}
  - {group: apps.kruise.io, health: true, kinds: [AdvancedCronJob, BroadcastJob, CloneSet, DaemonSet, StatefulSet]}
  - {group: apps.openshift.io, health: true, kinds: [DeploymentConfig]}
  - {group: argoproj.io, health: true, kinds: [AnalysisRun, ApplicationSet, CronWorkflow, EventBus, Experiment, Rollout,
      Workflow]}
  - {group: astra.netapp.io, health: true, kinds: [AppVault, Application, Backup, ExecHook, ExecHooksRun,
      ResourceBackup, ResticVolumeBackup, Schedule, Snapshot]}
  - {group: autoscaling, health: true, kinds: [HorizontalPodAutoscaler]}
  - {group: batch, health: true, kinds: [CronJob, Job]}
  - {group: beat.k8s.elastic.co, health: true, kinds: [Beat]}
  - {group: bitnami.com, health: true, kinds: [SealedSecret]}
  - {group: camel.apache.org, health: true, kinds: [Integration]}
  - {group: capabilities.3scale.net, health: true, kinds: [ActiveDoc, Application, ApplicationAuth, Backend,
      CustomPolicyDefinition, DeveloperAccount, DeveloperUser, OpenAPI, Product, ProxyConfigPromote, Tenant]}
  - {group: capsule.clastix.io, health: true, kinds: [CapsuleConfiguration, CustomQuota, GlobalCustomQuota,
      GlobalProxySettings, GlobalTenantResource, ProxySetting, ResourcePool, ResourcePoolClaim, Tenant, TenantOwner,
      TenantResource]}
  - {group: cassandra.rook.io, health: true, kinds: [Cluster]}
  - {group: cdi.kubevirt.io, health: true, kinds: [DataVolume]}
  - {group: ceph.rook.io, health: true, kinds: [CephCluster, CephObjectStore]}
  - {group: cert-manager.io, health: true, kinds: [Certificate, CertificateRequest, ClusterIssuer, Issuer]}
  - {group: certmanager.k8s.io, health: true, kinds: [Certificate, Issuer]}
  - {group: clickhouse-keeper.altinity.com, health: true, kinds: [ClickHouseKeeperInstallation]}
  - {group: clickhouse.altinity.com, health: true, kinds: [ClickHouseInstallation]}
  - {group: cloudfront.aws.crossplane.io, health: true, kinds: [Distribution]}
  - {group: cluster.x-k8s.io, health: true, kinds: [Cluster, Machine, MachineDeployment, MachineHealthCheck,
      MachinePool]}
  - {group: controlplane.cluster.x-k8s.io, health: true, kinds: [AWSManagedControlPlane]}
  - {group: coralogix.com, health: true, kinds: [Alert, RecordingRuleGroupSet]}
  - {group: core.gardener.cloud, health: true, kinds: [Shoot]}
  - {group: core.humio.com, health: true, kinds: [HumioAction, HumioAlert, HumioCluster, HumioIngestToken, HumioParser,
      HumioRepository, HumioView]}
  - {group: core.spinkube.dev, health: true, kinds: [SpinApp]}
  - {group: datadoghq.com, health: true, kinds: [DatadogMetric]}
  - {group: db.atlasgo.io, health: true, kinds: [AtlasMigration, AtlasSchema]}
  - {group: elasticsearch.k8s.elastic.co, health: true, kinds: [Elasticsearch]}
  - {group: extensions, health: true, kinds: [Ingress]}
  - {group: external-secrets.io, health: true, kinds: [ClusterExternalSecret, ClusterSecretStore, ExternalSecret,
      PushSecret, SecretStore]}
  - {group: flagger.app, health: true, kinds: [Canary]}
  - {group: flink.apache.org, health: true, kinds: [FlinkDeployment, FlinkSessionJob]}
  - {group: game.kruise.io, health: true, kinds: [GameServer, GameServerSet]}
  - {group: gateway.envoyproxy.io, health: true, kinds: [Backend, BackendTrafficPolicy, ClientTrafficPolicy,
      EnvoyExtensionPolicy, EnvoyPatchPolicy, SecurityPolicy]}
  - {group: gateway.networking.k8s.io, health: true, kinds: [BackendTLSPolicy, GRPCRoute, Gateway, GatewayClass,
      HTTPRoute, ListenerSet, TLSRoute]}
  - {group: gateway.solo.io, health: true, kinds: [Gateway, MatchableHttpGateway, RouteOption, RouteTable,
      VirtualHostOption, VirtualService]}
  - {group: gloo.solo.io, health: true, kinds: [Proxy, Settings, Upstream, UpstreamGroup]}
  - {group: grafana-org-operator.kubitus-project.gitlab.io, health: true, kinds: ["*"]}
  - {group: grafana.integreatly.org, health: true, kinds: [Grafana, GrafanaDashboard, GrafanaDatasource, GrafanaFolder]}
  - {group: helm.toolkit.fluxcd.io, health: true, kinds: [HelmRelease]}
  - {group: iam.aws.crossplane.io, health: true, kinds: [Policy, Role, RolePolicyAttachment]}
  - {group: iammanager.keikoproj.io, health: true, kinds: [Iamrole]}
  - {group: image.toolkit.fluxcd.io, health: true, kinds: [ImagePolicy, ImageRepository, ImageUpdateAutomation]}
  - {group: install.istio.io, health: true, kinds: [IstioOperator]}
  - {group: jaegertracing.io, health: true, kinds: [Jaeger]}
  - {group: k8s.keycloak.org, health: true, kinds: [Keycloak]}
  - {group: k8s.mariadb.com, health: true, kinds: [Backup, Database, Grant, MariaDB, SqlJob, User]}
  - {group: kafka.banzaicloud.io, health: true, kinds: [KafkaCluster]}
  - {group: kafka.strimzi.io, health: true, kinds: [Kafka, KafkaBridge, KafkaConnect, KafkaConnector, KafkaTopic,
      KafkaUser]}
  - {group: karpenter.k8s.aws, health: true, kinds: [EC2NodeClass]}
  - {group: karpenter.sh, health: true, kinds: [NodeClaim, NodePool]}
  - {group: keda.sh, health: true, kinds: [ScaledJob, ScaledObject]}
  - {group: kiali.io, health: true, kinds: [Kiali]}
  - {group: kro.run, health: true, kinds: ["*", ResourceGraphDefinition]}
  - {group: kubernetes-client.io, health: true, kinds: [ExternalSecret]}
  - {group: kubevirt.io, health: true, kinds: [VirtualMachine, VirtualMachineInstance]}
  - {group: kustomize.toolkit.fluxcd.io, health: true, kinds: [Kustomization]}
  - {group: kyverno.io, health: true, kinds: [ClusterPolicy, Policy]}
  - {group: lifecycle.keptn.sh, health: true, kinds: [KeptnAppVersion, KeptnEvaluation, KeptnTask,
      KeptnWorkloadInstance, KeptnWorkloadVersion]}
  - {group: logstash.k8s.elastic.co, health: true, kinds: [Logstash]}
  - {group: mariadb.mmontes.io, health: true, kinds: [MariaDB]}
  - {group: medusa.k8ssandra.io, health: true, kinds: [MedusaBackupJob, MedusaTask]}
  - {group: metrics.keptn.sh, health: true, kinds: [Analysis, KeptnMetric]}
  - {group: microgateway.airlock.com, health: true, kinds: ["*"]}
  - {group: minio.min.io, health: true, kinds: [Tenant]}
  - {group: monitoring.coreos.com, health: true, kinds: [Alertmanager, Prometheus, ThanosRuler]}
  - {group: networking.gke.io, health: true, kinds: [ManagedCertificate]}
  - {group: networking.k8s.io, health: true, kinds: [Ingress]}
  - {group: nmstate.io, health: true, kinds: [NodeNetworkConfigurationPolicy]}
  - {group: notification.toolkit.fluxcd.io, health: true, kinds: [Receiver]}
  - {group: numaflow.numaproj.io, health: true, kinds: [InterStepBufferService, MonoVertex, Pipeline, Vertex]}
  - {group: numaplane.numaproj.io, health: true, kinds: [ISBServiceRollout, MonoVertexRollout,
      NumaflowControllerRollout, PipelineRollout]}
  - {group: objectbucket.io, health: true, kinds: [ObjectBucketClaim]}
  - {group: ocs.openshift.io, health: true, kinds: [StorageCluster]}
  - {group: onepassword.com, health: true, kinds: [OnePasswordItem]}
  - {group: openfaas.com, health: true, kinds: [Function]}
  - {group: opentelemetry.io, health: true, kinds: [OpenTelemetryCollector]}
  - {group: operator.knative.dev, health: true, kinds: [KnativeEventing, KnativeServing]}
  - {group: operator.openshift.io, health: true, kinds: [IngressController]}
  - {group: operator.victoriametrics.com, health: true, kinds: ["*"]}
  - {group: operators.coreos.com, health: true, kinds: [Subscription]}
  - {group: pkg.crossplane.io, health: true, kinds: [Provider]}
  - {group: platform.confluent.io, health: true, kinds: [Connect, Connector, ControlCenter, Kafka, KsqlDB,
      SchemaRegistry, Zookeeper]}
  - {group: policies.kyverno.io, health: true, kinds: [DeletingPolicy, GeneratingPolicy, ImageValidatingPolicy,
      MutatingPolicy, NamespacedDeletingPolicy, NamespacedGeneratingPolicy, NamespacedImageValidatingPolicy,
      NamespacedMutatingPolicy, NamespacedValidatingPolicy, ValidatingPolicy]}
  - {group: policy, health: true, kinds: [PodDisruptionBudget]}
  - {group: policy.open-cluster-management.io, health: true, kinds: [CertificatePolicy, ConfigurationPolicy,
      OperatorPolicy, Policy]}
  - {group: postgresql.cnpg.io, health: true, kinds: [Backup, Cluster, Database]}
  - {group: proclaim.dogmatiq.io, health: true, kinds: [DNSSDServiceInstance]}
  - {group: projectcontour.io, health: true, kinds: [ExtensionService, HTTPProxy]}
  - {group: promoter.argoproj.io, health: true, kinds: [ArgoCDCommitStatus, ChangeTransferPolicy, ClusterScmProvider,
      CommitStatus, GitCommitStatus, GitRepository, PromotionStrategy, PullRequest, ScmProvider, TimedCommitStatus,
      WebRequestCommitStatus]}
  - {group: psmdb.percona.com, health: true, kinds: [PerconaServerMongoDB]}
  - {group: pulumi.com, health: true, kinds: [Stack]}
  - {group: pxc.percona.com, health: true, kinds: [PerconaXtraDBCluster]}
  - {group: rabbitmq.com, health: true, kinds: [Binding, Exchange, Permission, Policy, Queue, RabbitmqCluster, Shovel,
      User, Vhost]}
  - {group: rds.aws.crossplane.io, health: true, kinds: [DBCluster, DBInstance]}
  - {group: rollouts.kruise.io, health: true, kinds: [Rollout]}
  - {group: route.openshift.io, health: true, kinds: [Route]}
  - {group: route53.aws.crossplane.io, health: true, kinds: [ResourceRecordSet]}
  - {group: s3.aws.crossplane.io, health: true, kinds: [Bucket]}
  - {group: services.cloud.sap.com, health: true, kinds: [ServiceBinding, ServiceInstance]}
  - {group: serving.knative.dev, health: true, kinds: [Service]}
  - {group: serving.kserve.io, health: true, kinds: [InferenceService, LLMInferenceService]}
  - {group: snapshot.storage.k8s.io, health: true, kinds: [VolumeSnapshot, VolumeSnapshotContent]}
  - {group: solr.apache.org, health: true, kinds: [SolrCloud]}
  - {group: source.toolkit.fluxcd.io, health: true, kinds: [Bucket, GitRepository, HelmChart, HelmRepository,
      OCIRepository]}
  - {group: sparkoperator.k8s.io, health: true, kinds: [SparkApplication]}
  - {group: spot.io, health: true, kinds: [SpotDeployment]}
  - {group: stacks.crossplane.io, health: true, kinds: [ClusterStackInstall]}
  - {group: tekton.dev, health: true, kinds: [PipelineRun, TaskRun]}
  - {group: tower.ansible.com, health: true, kinds: [AnsibleJob]}
  - {group: trident.netapp.io, health: true, kinds: [TridentBackendConfig, TridentOrchestrator]}
  - {group: trust.cert-manager.io, health: true, kinds: [Bundle]}
  - {group: velero.io, health: true, kinds: [Backup, Restore, Schedule]}
  - {group: work.karmada.io, health: true, kinds: [ClusterResourceBinding, ResourceBinding]}
  - {group: zookeeper.pravega.io, health: true, kinds: [ZookeeperCluster]}
