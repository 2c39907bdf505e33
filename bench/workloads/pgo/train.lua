-- Lua's training input: a word index, a binary tree, a sieve and a report.
local seed = 1
local function random(limit) seed = seed * 16807 % 2147483647; return seed % limit end

local function word_index()
  local words, counts, distinct = {}, {}, {}
  for i = 1, 600 do
    local word = ""
    for _ = 1, 2 + random(3) do
      local at = 1 + random(6)
      word = word .. ("etaoin"):sub(at, at)
    end
    words[i] = word
  end
  for word in table.concat(words, " "):gmatch("%a+") do counts[word] = (counts[word] or 0) + 1 end
  for word in pairs(counts) do distinct[#distinct + 1] = word end
  table.sort(distinct, function(a, b) return counts[a] > counts[b] end)
  return #distinct
end

local Tree = {}
Tree.__index = Tree
function Tree.new(key) return setmetatable({ key = key }, Tree) end
function Tree:insert(key)
  local side = key < self.key and "left" or "right"
  if self[side] then self[side]:insert(key) else self[side] = Tree.new(key) end
end
function Tree:height()
  local left, right = self.left, self.right
  return 1 + math.max(left and left:height() or 0, right and right:height() or 0)
end
local function tree()
  local root = Tree.new(5000)
  for _ = 1, 600 do root:insert(random(10000)) end
  return root:height()
end

local function sieve()
  local composite, primes = {}, 0
  for i = 1, 5000 do composite[i] = false end
  for i = 2, 5000 do
    if not composite[i] then
      primes = primes + 1
      for j = i * i, 5000, i do composite[j] = true end
    end
  end
  return primes
end

local function report()
  local orders, size = {}, 0
  for i = 1, 100 do
    table.insert(orders, { id = i, item = "item-" .. random(99), tags = { i % 4, i } })
  end
  for _, order in ipairs(orders) do
    if order.item:find("-[1-4]") then
      size = size + #string.format("%d %s", order.id, order.item)
    end
  end
  return size
end

local sum = 0
for _ = 1, tonumber(arg[1]) do sum = sum + word_index() + tree() + sieve() + report() end
print(sum)
