/// Every operation on a store, each of which Redis runs as one step.
///
/// `rows` is a hash of the fields `place`, `epoch` and `header`, and two for each row. `index` is a sorted set with
/// four members for each row, a filter's prefix and then the id. A rewrite builds a second pair, and renames it.
/// Numbers stay strings, because Lua's cannot hold 64 bits.
let script: String = """
    local rows, index, newRows, newIndex = unpack(KEYS)
    local rewriteLock, changes, operation = unpack(ARGV, 1, 3)
    local call, taken = redis.call, 3
    local function take() taken = taken + 1; return ARGV[taken] end
    local function get(field) return call('HGET', rows, field) or '' end
    local function members(id, row)
      return {'*' .. id, 's' .. row:sub(1, 16) .. id, 'a' .. row:sub(17, 32) .. id, 'k' .. row:sub(33, 40) .. id}
    end
    local function put(hash, set, id, row, value)
      local old = call('HGET', hash, 'r' .. id)
      for _, member in ipairs(old and members(id, old) or {}) do call('ZREM', set, member) end
      if row == '' then return call('HDEL', hash, 'r' .. id, 'v' .. id) end
      call('HSET', hash, 'r' .. id, row, 'v' .. id, value)
      for _, member in ipairs(members(id, row)) do call('ZADD', set, 0, member) end
    end

    if operation == 'erase' then
      local place = redis.pcall('HGET', rows, 'place')
      call('UNLINK', rows, index, newRows, newIndex)
      if type(place) == 'string' then call('HSET', rows, 'place', place) end
      call('PUBLISH', changes, '')
      return 'done'
    end
    -- A lost index or header would read as a sign-out.
    local fields, entries = call('HLEN', rows), call('ZCARD', index)
    if fields ~= entries / 2 + 3 and (fields > 1 or entries > 0) then return redis.error_reply('DAMAGED store') end

    if operation == 'header' then return {get('place'), get('epoch'), get('header')} end
    if operation == 'claim' then call('HSETNX', rows, 'place', take()); return 'done' end
    if operation == 'rows' then
      local prefix, after, limit, needsValues = take(), take(), take(), take() == 'true'
      local reply, seen = {get('epoch')}, {}
      local function add(id)
        local row = not seen[id] and call('HGET', rows, 'r' .. id)
        if row then seen[id], reply[#reply + 1] = true, {id, row, needsValues and get('v' .. id) or ''} end
      end
      local first, last = '(' .. prefix .. after, '[' .. prefix .. string.rep('\\255', 16)
      for _, member in ipairs(prefix ~= '' and call('ZRANGEBYLEX', index, first, last, 'LIMIT', 0, limit) or {}) do
        add(member:sub(-16))
      end
      while taken < #ARGV do add(take()) end
      return reply
    end

    if operation == 'stage' or operation == 'swap' then
      if call('HGET', newRows, 'owner') ~= take() then return 'conflict' end
      while taken < #ARGV do put(newRows, newIndex, take(), take(), take()) end
      if operation == 'stage' then return 'done' end
      call('HDEL', newRows, 'owner')
      call('RENAME', newRows, rows)
      if call('EXISTS', newIndex) == 1 then call('RENAME', newIndex, index) end
      return 'done'
    end

    if operation ~= 'begin' and call('PUBSUB', 'NUMSUB', rewriteLock)[2] > 0 then return 'wait' end
    if take() ~= get('epoch') then return 'stale' end
    -- A rewrite that has lost its lock must not undo this write, and one that was killed leaves nothing.
    call('UNLINK', newRows, newIndex)
    if operation == 'apply' then
      local isWatched = take() == 'true'
      for at = taken + 1, #ARGV, 4 do
        local expected, row = ARGV[at + 3], call('HGET', rows, 'r' .. ARGV[at])
        if expected ~= '' and expected ~= (row and row:sub(41, 48) or string.rep('\\0', 8)) then return 'conflict' end
      end
      for at = taken + 1, #ARGV, 4 do put(rows, index, unpack(ARGV, at, at + 2)) end
      if isWatched then call('PUBLISH', changes, '') end
      return 'done'
    end
    if take() ~= get('header') then return 'conflict' end
    local epoch, header, token = take(), take(), take()
    if operation == 'begin' then
      call('HSET', newRows, 'place', get('place'), 'epoch', epoch, 'header', header, 'owner', token)
    else
      call('HSET', rows, 'epoch', epoch, 'header', header)
      call('HSETNX', rows, 'place', token)
    end
    return 'done'
    """
