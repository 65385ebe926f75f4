-- Makes wrk repeat one request, and check each reply:
--
--   wrk -t1 -c16 -d2s -s request.lua URL -- FILE MARK
--
-- FILE holds the whole request, head and body. A right reply has the status 200 and contains MARK.
-- If the request has the id 1000000000, each one gets an id of its own, as a legacy session needs.
-- The last line of the output gives the number of replies, and the number of faults.

local threads, mark = {}, nil
wrong = 0

function setup(thread)
  table.insert(threads, thread)
end

function init(arguments)
  local text = assert(io.open(arguments[1], "rb")):read("*a")
  local before, after = text:match('^(.*"id":)1000000000(.*)$')
  local id = 1000000000
  mark = arguments[2]
  request = function()
    id = id + 1
    return before and before .. id .. after or text
  end
end

function response(status, _, body)
  if status ~= 200 or not body:find(mark, 1, true) then
    wrong = wrong + 1
  end
end

function done(summary)
  local faults = summary.errors.connect + summary.errors.read + summary.errors.write
  for _, thread in ipairs(threads) do
    faults = faults + thread:get("wrong")
  end
  print(summary.requests .. " " .. faults)
end
