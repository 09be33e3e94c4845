"""Speed, memory and size of eliteness beside its peers."""
