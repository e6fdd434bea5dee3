"""Five published models, each for one task. They need torch; docs/papers.md describes them."""
