"""Adapters from an `Index` to other frameworks' interfaces. Each module needs the extra of its name."""
