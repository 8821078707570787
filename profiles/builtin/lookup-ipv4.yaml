# What an IPv4 lookup costs in a full view, a smaller view, and 500,000 adjacent host routes.
# These are the tables of Vincent Bernat's benchmark; --table puts a real view in the first one's place.
bed: {kind: namespaces}
tables:
  - synthetic:full-view
  - synthetic:full-view:618k # of which 500,000 are IPv4
  - synthetic:contiguous-32:500k
families: [4]
destinations: sweep
working_set: 500000
measure: [lookup]
lookups: 1000000
rounds: 6
