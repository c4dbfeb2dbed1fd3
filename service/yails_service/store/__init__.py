"""What the service keeps in its database.

Apart from `database`, these modules are plain functions of a connection, which run on a thread of
the store, inside one transaction. What a write may do is decided in `core.writing`.
"""
