# What an IPv6 lookup costs in a full view, and in 40,000 Internet routes, /48s and scattered /128s.
# These are the tables of Vincent Bernat's benchmark; --table puts a real view in the first one's place.
bed: {kind: namespaces}
tables:
  - synthetic:full-view
  - synthetic:full-view:209k # of which 40,000 are IPv6
  - synthetic:contiguous-48:40k
  - synthetic:random-128:40k
families: [6]
destinations: sweep
working_set: 40000
measure: [lookup]
ipv6_function: [fib6_lookup, ip6_route_output] # the second needs --set lookup_method=module
lookups: 1000000
rounds: 6
