"""What a write may do. All of it runs in the store's transaction, under the model's row lock, so
replicas agree on what is a duplicate or a clash. Each write is checked whole before it changes
anything.
"""
