"""Windows, and the Redis view of the counts."""
