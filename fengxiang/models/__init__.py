"""The analyzer, its network and its runtimes. Knows nothing of Kafka or Redis."""
