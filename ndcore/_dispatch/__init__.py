"""From a call to a running program: the registry, its checks and the plan cache."""
