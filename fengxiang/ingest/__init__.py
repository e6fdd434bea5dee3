"""Files and crawler output to posts, text cleaning and topic matching."""
