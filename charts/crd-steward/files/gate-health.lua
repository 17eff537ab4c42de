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
