"""Models in memory, following their logs. There is no HTTP here.

A write goes from `service` through `traffic` and `committer` into the store, and then through
`live_model` to `state`, which applies it.
"""
