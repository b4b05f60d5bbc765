-- Reads those of these batches that exist.
local batches = {}
for _, id in ipairs(A.ids) do
  local batch = record('batch', id)
  batches[#batches + 1] = batch and batch_view(batch) or nil
end
return {batches = batches}
