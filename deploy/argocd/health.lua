-- Argo CD's health check for quorate.dev/EtcdCluster. docs/gitops.md says where it goes.
local conditions = {}
local status = obj.status or {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end
local ready, stalled, quorate = conditions.Ready, conditions.Stalled or {}, conditions.Quorate or {}

if ready == nil or status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "the operator has not seen this spec yet" }
end
local health = "Progressing"
if stalled.status == "True" or ready.reason == "NoQuorum" then
  health = "Degraded"
elseif ready.reason == "Paused" then
  health = (quorate.status == "True" or quorate.reason == "Standby") and "Suspended" or "Degraded"
elseif ready.status == "True" then
  health = "Healthy"
end
return { status = health, message = ready.message }
