"""Turn one open file into documents. Each format has a module, and `detection` chooses among them."""
