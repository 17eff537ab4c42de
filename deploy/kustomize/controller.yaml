# Written by scripts/deploy.py, from the chart.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: crd-steward-controller
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: crd-steward
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: crd-steward
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: crd-steward
        app.kubernetes.io/component: controller
    spec:
      serviceAccountName: crd-steward-controller
      # Cluster Secrets for EKS, GKE and AKS name argocd-k8s-auth, which is Argo CD's own program under that name.
      initContainers:
        - name: argocd-k8s-auth
          image: quay.io/argoproj/argocd
          imagePullPolicy: IfNotPresent
          command: [cp, /usr/local/bin/argocd, /tools/argocd-k8s-auth]
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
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
            - {name: tools, mountPath: /tools}
      containers:
        - name: controller
          image: registry.example.com/crd-steward:0.2.0
          imagePullPolicy: IfNotPresent
          args: [controller, "--metrics=:8095"]
          ports:
            - {name: metrics, containerPort: 8095}
          env:
            - name: PATH
              value: /usr/local/bin:/usr/bin:/bin:/tools
            - name: CMP_ARGOCD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: ARGOCD_APPLICATION_NAMESPACES
              valueFrom:
                configMapKeyRef: {name: argocd-cmd-params-cm, key: application.namespaces, optional: true}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            initialDelaySeconds: 30
            periodSeconds: 30
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 10
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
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
            - {name: tmp, mountPath: /tmp}
            - {name: tools, mountPath: /tools, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: tools, emptyDir: {}}
      # By default it may run wherever the repo server may.
      nodeSelector: {"kubernetes.io/os":"linux"}
      tolerations: []
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: crd-steward-controller
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: crd-steward
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: crd-steward-controller-argocd
  labels:
    app.kubernetes.io/name: crd-steward
rules:
  # The admission policy narrows these two to an operation's results and to gates.
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # Whether kinds are served and their webhooks answer.
  - apiGroups: [apiextensions.k8s.io, apiregistration.k8s.io, admissionregistration.k8s.io]
    resources: [customresourcedefinitions, apiservices, mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [services/proxy]
    verbs: [get]
  # The objects that a wave or a gate waits for. Those of Kubernetes' core group are listed, to leave out Secrets.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, pods, serviceaccounts, services]
    verbs: [get, list, watch]
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: crd-steward-controller-argocd
  labels:
    app.kubernetes.io/name: crd-steward
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: crd-steward-controller-argocd}
subjects:
  - {kind: ServiceAccount, name: crd-steward-controller, namespace: "argocd"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: crd-steward-controller
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: crd-steward
rules:
  - apiGroups: [argoproj.io]
    resources: [appprojects]
    verbs: [list, watch, get, patch]
  # argocd-cm and the cluster Secrets.
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: crd-steward-controller
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: crd-steward
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: crd-steward-controller}
subjects:
  - {kind: ServiceAccount, name: crd-steward-controller, namespace: "argocd"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: crd-steward-controller-argocd
  labels:
    app.kubernetes.io/name: crd-steward
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [argoproj.io], apiVersions: ["*"], resources: [applications, appprojects], operations: [UPDATE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [UPDATE, DELETE]}
  matchConditions:
    - name: is-the-controller
      expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:crd-steward-controller$')
  variables:
    - name: isApp
      expression: request.resource.group == 'argoproj.io'
    # Each of these lists holds the old form and then the new.
    - name: both
      expression: "[dyn(oldObject), dyn(object == null ? oldObject : object)]"
    - name: states
      expression: variables.both.map(o, o.?status.?operationState.orValue({}))
    - name: outcomes
      expression: variables.states.map(s, s.?syncResult.orValue({}))
    - name: results
      expression: variables.outcomes.map(o, o.?resources.orValue([]))
    - name: hooks
      expression: >-
        variables.results.map(results, results.filter(r, has(r.hookType)).map(r, [
          r.?status.orValue(''), r.?kind.orValue(''), r.?namespace.orValue(''), r.?name.orValue(''),
          r.?syncPhase.orValue('')
        ]))
    # Each pair of mappings, with the keys in which the two may differ.
    - name: pairs
      expression: >-
        !variables.isApp ? [
          [dyn(variables.both), dyn(['metadata'])],
          [dyn(variables.both.map(o, o.metadata)), dyn(['annotations', 'finalizers', 'managedFields'])]
        ] : [
          [dyn(variables.both), dyn(['metadata', 'status'])],
          [dyn(variables.both.map(o, o.metadata)), dyn(['annotations', 'generation', 'managedFields'])],
          [dyn(variables.both.map(o, o.metadata.?annotations.orValue({}))), dyn([
            'argocd.argoproj.io/refresh', 'argocd.argoproj.io/sync-wave', 'crd-steward/deletion-wave'
          ])],
          [dyn(variables.both.map(o, o.?status.orValue({}))), dyn(['operationState'])]
        ] + (size(variables.states[1]) == 0 ? [] : [
          [dyn(variables.states), dyn(['phase', 'syncResult'])],
          [dyn(variables.outcomes), dyn(['resources'])]
        ])
  validations:
    - message: crd-steward's controller may write to no ConfigMap but a gate
      reason: Forbidden
      expression: >-
        variables.isApp || (
          variables.both[0].metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'crd-steward' &&
          variables.both[0].metadata.?labels[?'app.kubernetes.io/component'].orValue('') in ['gate', 'guard'])
    - message: crd-steward's controller may not change that field
      reason: Forbidden
      expression: >-
        variables.pairs.all(pair, pair[0].all(side, side.all(key, key in pair[1] ||
          (key in pair[0][0] && key in pair[0][1] && pair[0][0][key] == pair[0][1][key]))))
    - message: crd-steward's controller may only terminate a running operation, or remove one that has finished
      reason: Forbidden
      expression: >-
        !variables.isApp || [variables.states.map(s, s.?phase.orValue(''))].all(phases, phases[0] == phases[1] ||
          phases == ['Running', 'Terminating'] ||
          (phases[0] in ['Failed', 'Error'] && size(variables.states[1]) == 0))
    - message: crd-steward's controller may change only the phase and the message of a result
      reason: Forbidden
      expression: >-
        !variables.isApp || size(variables.states[1]) == 0 || [variables.results.map(results, results.map(r, [
          dyn(r.?group), dyn(r.?version), dyn(r.?kind), dyn(r.?namespace), dyn(r.?name), dyn(r.?syncPhase),
          dyn(r.?hookType), dyn(r.?images),
          dyn(has(r.hookType) ? '' : r.?status.orValue('') == 'PruneSkipped' ? 'Pruned' : r.?status.orValue(''))
        ]))].all(fixed, fixed[0] == fixed[1])
    - message: crd-steward's controller may give a hook no status but SyncFailed
      reason: Forbidden
      expression: variables.hooks[1].all(hook, hook[0] == 'SyncFailed' || hook in variables.hooks[0])
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: crd-steward-controller-argocd
  labels:
    app.kubernetes.io/name: crd-steward
spec:
  policyName: crd-steward-controller-argocd
  validationActions: [Deny]
