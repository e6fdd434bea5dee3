-- Counts one batch of a partition's mentions, whole or not at all.
-- Redis cannot roll back, so everything is read and worked out before the first write.
-- KEYS: the three below, then the batch's windows, then its buckets of seen hashes.
local state, totals, minutes = unpack(KEYS, 1, 3)
local batch = cjson.decode(ARGV[1])
local first_window, first_bucket = 4, 4 + #batch.windows

local stored = redis.call('HMGET', state, 'applied', 'latest', 'producer_topics')
if (stored[1] or '0') ~= batch.expected then
  return false
end
local latest, created = tonumber(stored[2] or 0), tonumber(stored[3] or 0)

local function read(key, field)
  local packed = redis.call('HGET', key, field)
  return packed and cjson.decode(packed)
end

local newly_seen = {}
local function was_seen(bucket, hash)
  return newly_seen[hash] or redis.call('SISMEMBER', KEYS[first_bucket + bucket], hash) == 1
end

-- A cell is {posts, example offsets...}; it is written with the newest example first.
local changed = {}
local function cell_of(window, field)
  local cells = changed[window] or {}
  changed[window] = cells
  if not cells[field] then
    local cell = read(KEYS[first_window + window], field) or {0}
    cells[field] = {cell[1]}
    for i = #cell, 2, -1 do
      table.insert(cells[field], cell[i])
    end
  end
  return cells[field]
end

local function add(cell, offset)
  cell[1] = cell[1] + 1
  cell[#cell + 1] = offset
end

local function count(window, fields, opinions, offset)
  for i = 1, #fields do
    add(cell_of(window, fields[i]), offset)
  end
  for i = 1, #opinions do
    local cell = cell_of(window, opinions[i])
    if cell[1] > 0 then
      add(cell, offset)
    elseif cell_of(window, '#kept')[1] < batch.max_aspects then
      add(cell, offset)
      add(cell_of(window, '#kept'))
    else
      add(cell_of(window, '#uncounted'))
    end
  end
end

local function admits(platforms, platform)
  if not platforms[platform] then
    local known = 0
    for _ in pairs(platforms) do
      known = known + 1
    end
    platforms[platform] = known < batch.max_platforms and 0 or nil
  end
  return platforms[platform]
end

local topics = {}
for i, name in ipairs(batch.topics) do
  topics[i] = read(totals, name)
end

local refused, live_minutes = 0, {}
for _, mention in ipairs(batch.mentions) do
  local offset, timestamp, place, post, wording, is_watched, is_backfill, platform, fields, opinions =
    unpack(mention)
  local index, start, minute, hour, day = unpack(batch.places[place + 1])
  local topic = topics[index + 1]
  latest = math.max(latest, timestamp)
  if not (topic or is_watched) and created >= batch.max_producer_topics then
    refused = refused + 1
  elseif not was_seen(post[1], post[2]) then
    newly_seen[post[2]] = post[1]
    if not topic then
      created = created + (is_watched and 0 or 1)
      topic = {posts = {}, platforms = {}, first = start, last = start, first_offset = offset}
      topic.counted_from = timestamp
      topics[index + 1] = topic
    end
    if wording and was_seen(wording[1], wording[2]) then
      fields[#fields + 1] = 'repeated'
    elseif wording then
      newly_seen[wording[2]] = wording[1]
    end

    topic.first, topic.last = math.min(topic.first, start), math.max(topic.last, start)
    if start < topic.counted_from - 300 then
      topic.earlier_posts = (topic.earlier_posts or 0) + 1
    end
    topic.backfilled_at = is_backfill and timestamp or topic.backfilled_at
    local is_split = admits(topic.platforms, platform)
    if is_split then
      topic.platforms[platform] = topic.platforms[platform] + 1
    end
    for i = 1, #fields do
      topic.posts[fields[i]] = (topic.posts[fields[i]] or 0) + 1
      fields[#fields + 1] = is_split and fields[i] .. '@' .. platform or nil
    end

    count(hour, fields, opinions, offset)
    count(day, fields, opinions, offset)
    if start >= latest - batch.minute_retention then
      count(minute, fields, opinions, offset)
      live_minutes[minute] = start
    end
  end
end

-- The first write. If Redis is out of memory it fails here; after it, Redis lets a script finish.
redis.call('HSET', state, 'applied', batch.next, 'latest', latest, 'producer_topics', created)
redis.call('HINCRBY', state, 'refused', refused)
for hash, bucket in pairs(newly_seen) do
  redis.call('SADD', KEYS[first_bucket + bucket], hash)
end
for i, name in ipairs(batch.topics) do
  if topics[i] then
    redis.call('HSET', totals, name, cjson.encode(topics[i]))
  end
end
for window, cells in pairs(changed) do
  local arguments = {}
  for field, cell in pairs(cells) do
    if cell[1] > 0 then
      local kept = {cell[1]}
      for i = #cell, math.max(2, #cell - batch.max_examples + 1), -1 do
        kept[#kept + 1] = cell[i]
      end
      arguments[#arguments + 1] = field
      arguments[#arguments + 1] = cjson.encode(kept)
    end
  end
  redis.call('HSET', KEYS[first_window + window], unpack(arguments))
end
for window, start in pairs(live_minutes) do
  redis.call('ZADD', minutes, start, batch.windows[window + 1])
end

local window_totals = {}
for i = 1, #batch.windows do
  local cells = redis.call('HMGET', KEYS[first_window + i - 1], unpack(batch.figures))
  for j = 1, #cells do
    cells[j] = cells[j] and tonumber(string.match(cells[j], '%d+')) or 0
  end
  window_totals[i] = cells
end
local expired = redis.call('ZRANGEBYSCORE', minutes, '-inf', '(' .. (latest - batch.minute_retention))
return {cjson.encode(window_totals), expired, refused}
