-- POST the lines of a file in turn. "@ID@" in a line becomes a new random id each time.
local bodies, requests, turn = {}, {}, 0

function init(args)
  wrk.method = "POST"
  wrk.headers["Content-Type"] = "application/json"
  math.randomseed(os.time())
  for line in io.lines(args[1]) do
    bodies[#bodies + 1] = line
    requests[#bodies] = not line:find("@ID@", 1, true) and wrk.format(nil, nil, nil, line)
  end
end

function request()
  turn = turn % #bodies + 1
  if requests[turn] then return requests[turn] end
  local id = string.format("%08x%08x", math.random(2 ^ 30), math.random(2 ^ 30))
  return wrk.format(nil, nil, nil, (bodies[turn]:gsub("@ID@", id)))
end

function done(summary, latency)
  local e = summary.errors
  io.write(string.format("\n%f %f %f %d %d\n", summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3, summary.requests,
    e.connect + e.read + e.write + e.status + e.timeout))
end
