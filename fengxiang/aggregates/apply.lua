-- Counts one batch of a partition's mentions, whole or not at all.
-- Redis cannot roll back, so everything is read and worked out before the first write.
local state, totals, windows, minutes = unpack(KEYS, 1, 4)
local batch = cjson.decode(ARGV[1])

local stored = redis.call('HMGET', state, 'applied', 'latest', 'producer_topics')
if (stored[1] or '0') ~= batch.expected then
  return false
end
local latest = tonumber(stored[2] or 0)

local function read_counts(key, field)
  local packed = redis.call('HGET', key, field)
  return packed and cjson.decode(packed)
end

local topic_counts, window_counts = {}, {}
for i, topic in ipairs(batch.topics) do
  topic_counts[i] = read_counts(totals, topic)
end
for i, field in ipairs(batch.windows) do
  window_counts[i] = read_counts(windows, field)
end

local function add(all, i, stance, is_repost)
  local counts = all[i] or {0, 0, 0, 0}
  counts[stance] = counts[stance] + 1
  counts[4] = counts[4] + is_repost
  all[i] = counts
end

local created = tonumber(stored[3] or 0)
local refused = 0
local newly_seen, live_minutes = {}, {}
for _, mention in ipairs(batch.mentions) do
  local bucket, hash, timestamp, is_watched, stance, is_repost, topic, minute, hour, day, start =
    unpack(mention)
  latest = math.max(latest, timestamp)
  local seen = newly_seen[bucket] or {}
  if not seen[hash] and redis.call('SISMEMBER', KEYS[4 + bucket], hash) == 0 then
    local creates_topic = not topic_counts[topic] and not is_watched
    if creates_topic and created >= batch.max_producer_topics then
      refused = refused + 1
    else
      created = created + (creates_topic and 1 or 0)
      seen[hash] = true
      newly_seen[bucket] = seen
      add(topic_counts, topic, stance, is_repost)
      add(window_counts, hour, stance, is_repost)
      add(window_counts, day, stance, is_repost)
      if start >= latest - batch.minute_retention then
        add(window_counts, minute, stance, is_repost)
        live_minutes[minute] = start
      end
    end
  end
end

-- The first write. If Redis is out of memory it fails here; after it, Redis lets a script finish.
redis.call('HSET', state, 'applied', batch.next, 'latest', latest, 'producer_topics', created)
redis.call('HINCRBY', state, 'refused', refused)
for bucket, hashes in pairs(newly_seen) do
  for hash in pairs(hashes) do
    redis.call('SADD', KEYS[4 + bucket], hash)
  end
end
for i, topic in ipairs(batch.topics) do
  if topic_counts[i] then
    redis.call('HSET', totals, topic, cjson.encode(topic_counts[i]))
  end
end
local packed = {}
for i, field in ipairs(batch.windows) do
  packed[i] = window_counts[i] and cjson.encode(window_counts[i])
  if packed[i] then
    redis.call('HSET', windows, field, packed[i])
  end
end
for i, start in pairs(live_minutes) do
  redis.call('ZADD', minutes, start, batch.windows[i])
end

local expired = redis.call('ZRANGEBYSCORE', minutes, '-inf', '(' .. (latest - batch.minute_retention))
return {packed, expired, refused}
