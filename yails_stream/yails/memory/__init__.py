"""What is remembered: recent and lasting examples, their bins, and the values in them."""
