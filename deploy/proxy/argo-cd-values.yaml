# Written by scripts/deploy.py, from the chart.
# Values for the official argo-cd chart. They need the crd-steward chart, with sidecars: [proxy].
# Helm replaces lists: if your values already set one of these, add these items to it.
configs:
  cm:
    resource.customizations.health.ConfigMap: |
      -- Holds a sync at a gate or a guard of crd-steward, until its controller opens that.

      -- The health of every other ConfigMap. Up to Argo CD 3.5, nil is an empty status for which a sync waits for ever.
      -- From 3.6 on it may be nil, which shows no health.
      local other = {status = "Healthy"}

      local labels = obj.metadata.labels or {}
      local component = labels["app.kubernetes.io/component"]
      if labels["app.kubernetes.io/managed-by"] ~= "crd-steward" or (component ~= "gate" and component ~= "guard") then
        return other
      end

      local annotations = obj.metadata.annotations or {}
      local state, message = annotations["crd-steward/state"], annotations["crd-steward/message"]
      if state == "open" then
        return {status = "Healthy", message = message}
      elseif state == "failed" then
        return {status = "Degraded", message = message}
      end

      -- Given a time, os.date writes it in the local zone. So this hands it UTC's clock as if that were local.
      local os = require("os")
      local function utc(seconds_ago)
        return os.date("%Y-%m-%dT%H:%M:%SZ", os.time(os.date("!*t")) - seconds_ago)
      end

      -- The render lists here the kinds that the cluster lacked, and for which Argo CD's dry run would have failed.
      local unanswered = (obj.data or {}).unanswered
      if component == "guard" and state ~= nil then
        unanswered = "The sync fails, since its CRDs were still being checked."
      end
      local outcome = unanswered or "The sync goes on without it."
      local held_until = annotations["crd-steward/held-until"]
      if held_until ~= nil and utc(0) < held_until then
        return {status = "Progressing", message = message}
      elseif held_until == nil and utc(120) < (obj.metadata.creationTimestamp or "") then
        return {status = "Progressing", message = "crd-steward's controller has not answered yet. " .. outcome}
      end
      return {status = unanswered and "Degraded" or "Healthy", message = "crd-steward's controller is away. " .. outcome}
    resource.customizations.health.apiextensions.k8s.io_CustomResourceDefinition: |
      -- Argo CD 3.0 to 3.4 calls a new CRD Degraded until it is Established, which fails a sync that waits for it.
      -- This check waits instead, as later releases do by themselves.
      local faults = {NamesAccepted = "False", NonStructuralSchema = "True"}
      local health = {status = "Progressing", message = "Waiting for the CRD to be Established"}

      for _, condition in ipairs((obj.status or {}).conditions or {}) do
        if faults[condition.type] == condition.status or condition.reason == "InvalidCABundle" then
          return {status = "Degraded", message = condition.message}
        elseif condition.type == "Terminating" and condition.status == "True" then
          return {status = "Progressing", message = condition.message}
        elseif condition.type == "Established" and condition.status == "True" then
          health = {status = "Healthy", message = condition.message}
        end
      end
      return health
  params:
    repo.server: crd-steward-proxy:8091
repoServer:
  extraContainers:
    - name: crd-steward-proxy
      image: registry.example.com/crd-steward:0.2.0
      imagePullPolicy: IfNotPresent
      args: [proxy, "--listen=:8091", "--upstream=127.0.0.1:8081", "--metrics=:8094"]
      ports:
        - {name: steward-proxy, containerPort: 8091}
        - {name: steward-metrics, containerPort: 8094}
      envFrom:
        - configMapRef:
            name: crd-steward-settings
      env:
        - name: CMP_POLICY
          value: /etc/crd-steward/policy/policy.yaml
        - name: CMP_ARGOCD_NAMESPACE
          valueFrom:
            fieldRef: {fieldPath: metadata.namespace}
        - name: ARGOCD_REPO_SERVER_DISABLE_TLS
          valueFrom:
            configMapKeyRef: {name: argocd-cmd-params-cm, key: reposerver.disable.tls, optional: true}
        - name: ARGOCD_GIT_MODULES_ENABLED
          valueFrom:
            configMapKeyRef: {name: argocd-cmd-params-cm, key: reposerver.enable.git.submodule, optional: true}
        - name: ARGOCD_GRPC_MAX_SIZE_MB
          valueFrom:
            configMapKeyRef: {name: argocd-cmd-params-cm, key: reposerver.grpc.max.size, optional: true}
      livenessProbe:
        httpGet: {path: /healthz, port: steward-metrics}
        initialDelaySeconds: 30
        periodSeconds: 30
        timeoutSeconds: 10
      readinessProbe:
        httpGet: {path: /readyz, port: steward-metrics}
        periodSeconds: 3
        timeoutSeconds: 10
      resources:
        requests:
          cpu: 100m
          memory: 256Mi
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop:
          - ALL
        readOnlyRootFilesystem: true
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      volumeMounts:
        - {name: argocd-repo-server-tls, mountPath: /app/config/reposerver/tls, readOnly: true}
        - {name: crd-steward-mtls, mountPath: /app/config/reposerver/mtls, readOnly: true}
        - {name: crd-steward-policy, mountPath: /etc/crd-steward/policy, readOnly: true}
        - {name: crd-steward-proxy-tmp, mountPath: /tmp}
  volumes:
    - name: crd-steward-mtls
      secret: {secretName: argocd-repo-server-mtls, optional: true}
    - name: crd-steward-proxy-tmp
      emptyDir: {}
    - name: crd-steward-policy
      configMap:
        name: crd-steward-policy
server:
  volumeMounts:
    - {name: crd-steward-extension, mountPath: /tmp/extensions/crd-steward, readOnly: true}
  volumes:
    - name: crd-steward-extension
      configMap: {name: crd-steward-extension, optional: true}
