"""Other frameworks' interfaces over an `Index`. Each module needs the extra of its name."""
