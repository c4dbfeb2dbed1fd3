"""Models in memory, following their logs. There is no HTTP here.

A write goes from `service` through `committer` into the store, then to `live_model` and `state`.
"""
