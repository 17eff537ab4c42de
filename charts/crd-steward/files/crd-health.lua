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
