{{- /* RBAC cannot limit a patch to some fields, and Argo CD executes whatever an operation's state holds. */}}
{{- $isServed := semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
{{- if and (include "crd-steward.hasController" .) $isServed (dig "admissionPolicy" true (.Values.controller | default dict)) }}
{{- $name := printf "crd-steward-controller-%s" .Release.Namespace }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "crd-steward.labels" . | nindent 4 }}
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
  name: {{ $name }}
  labels:
    {{- include "crd-steward.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
