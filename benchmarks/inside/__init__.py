"""Work that is timed inside a process with Django set up. `Bench.inside` starts it."""
