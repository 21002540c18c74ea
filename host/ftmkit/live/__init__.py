"""Live data: sources, sinks, and the loop between them."""
