# What ignore_routes_with_linkdown costs a lookup, with the first next hop up and with it down.
# The published difference is a few cycles, less than two routers differ by: count_instructions shows it.
bed: {kind: namespaces}
tables: [synthetic:contiguous-32:500k]
families: [4]
paths: [kernel]
ignore_linkdown: [false, true]
next_hop: [up, down]
destinations: sweep
working_set: 4096
measure: [latency, lookup]
lookups: 200000
rounds: 30
