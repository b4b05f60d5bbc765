-- Removes some of the keys that have outlived their runs, and now their own retention too.
local before = now - A.key_retention_ms
local buckets = db('ZRANGE', 'old_keys', '-inf', before, 'BYSCORE', 'LIMIT', 0, 100)

for _, bucket in ipairs(buckets) do
  local oldest
  for field, entry in pairs(hash('old_keys:' .. bucket)) do
    local since = kept_since(entry)
    if since <= before then
      db('HDEL', 'old_keys:' .. bucket, field)
    else
      oldest = math.min(oldest or since, since)
    end
  end
  if oldest then db('ZADD', 'old_keys', oldest, bucket) else db('ZREM', 'old_keys', bucket) end
end
return {found = #buckets > 0}
