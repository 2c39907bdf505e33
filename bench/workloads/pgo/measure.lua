-- Lua's measured input: shortest paths, edit distance, and a calculator that parses its input.
local state = 7
local function draw(limit) state = (state * 1103 + 12345) % 1000003; return state % limit end

local Heap = {}
Heap.__index = Heap
function Heap:add(item)
  local at = #self + 1
  while at > 1 and self[math.floor(at / 2)].cost > item.cost do
    self[at] = self[math.floor(at / 2)]
    at = math.floor(at / 2)
  end
  self[at] = item
end
function Heap:take()
  local top, last, at, child = self[1], table.remove(self), 1, 2
  if #self == 0 then return top end
  while child <= #self do
    if child < #self and self[child + 1].cost < self[child].cost then child = child + 1 end
    if self[child].cost >= last.cost then break end
    self[at], at, child = self[child], child, 2 * child
  end
  self[at] = last
  return top
end
local function paths()
  local towns, roads, best, heap, sum = {}, {}, {}, setmetatable({}, Heap), 0
  for i = 1, 200 do towns[i] = "town" .. i end
  for _, town in ipairs(towns) do
    roads[town] = {}
    for i = 1, 3 do roads[town][i] = { to = towns[1 + draw(200)], km = 1 + draw(50) } end
  end
  heap:add({ town = towns[1], cost = 0 })
  while #heap > 0 do
    local here = heap:take()
    if not best[here.town] then
      best[here.town], sum = here.cost, sum + here.cost
      for _, road in ipairs(roads[here.town]) do
        heap:add({ town = road.to, cost = here.cost + road.km })
      end
    end
  end
  return sum
end

local function distance(a, b)
  local row = {}
  for j = 0, #b do row[j] = j end
  for i = 1, #a do
    local diagonal = row[0]
    row[0] = i
    for j = 1, #b do
      local above = row[j]
      row[j] = a:byte(i) == b:byte(j) and diagonal or 1 + math.min(diagonal, above, row[j - 1])
      diagonal = above
    end
  end
  return row[#b]
end

local OPERATORS, DIGITS = { "+", "-", "*" }, { "1", "2", "3", "4", "5", "6", "7", "8", "9" }
local function formula(depth)
  if depth == 0 then return DIGITS[1 + draw(9)] end
  return "(" .. formula(depth - 1) .. OPERATORS[1 + draw(3)] .. formula(depth - 1) .. ")"
end
local function calculate(text)
  local at = 0
  local function take() at = at + 1; return text:sub(at, at) end
  local function term()
    local first = take()
    if first ~= "(" then return tonumber(first) end
    local left, operator, right = term(), take(), term()
    take()
    if operator == "*" then return left * right % 1009 end
    return (operator == "+" and left + right or left - right) % 1009
  end
  return term()
end

local sum = 0
for _ = 1, tonumber(arg[1]) do
  sum = sum + paths() + distance(formula(4), formula(4)) + calculate(formula(9))
end
print(sum)
