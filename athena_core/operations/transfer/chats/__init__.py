"""Other products' exports, and plain chat logs."""
