"""Each module has a function `workloads(setting)` that yields `Workload` objects."""
