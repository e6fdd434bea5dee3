"""The worker, the aggregator and all other Kafka code."""
