"""What requests and replies look like.

These are typed dictionaries, not pydantic models: pydantic checks them all the same, and no
object has to be built for each event of a batch.
"""
