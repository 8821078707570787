# How the cost of a lookup grows with the number of routes and with the working set.
# A large table is slow only when the traffic visits much of it.
bed: {kind: namespaces}
tables:
  - synthetic:full-view:1k
  - synthetic:full-view:10k
  - synthetic:full-view:100k
  - synthetic:full-view
families: [4, 6]
destinations: random
working_set: [100, 10000, 200000]
measure: [lookup]
lookups: 200000
rounds: 6
