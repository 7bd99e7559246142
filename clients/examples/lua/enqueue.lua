-- Queues each URL that the filter has not seen, in one atomic step. Returns how many it queued.
-- KEYS: the filter and the queue. On Cluster they need the same {hash tag}.
-- ARGV: the URLs. They are not keys, so Cluster does not route by them.
local queued = 0
for _, url in ipairs(ARGV) do
  -- Queue first: a script has no rollback, and a failed push must not leave the URL marked as seen.
  if redis.call('BF.EXISTS', KEYS[1], url) == 0 then
    redis.call('RPUSH', KEYS[2], url)
    redis.call('BF.ADD', KEYS[1], url)
    queued = queued + 1
  end
end
return queued
