"""Messages and settings. Imports nothing else of the package."""
