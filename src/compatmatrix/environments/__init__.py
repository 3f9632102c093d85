"""Installing a lock, and the store in which cells share environments."""
