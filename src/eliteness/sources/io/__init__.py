"""Turn a file, a pipe or standard input into bytes and text, within limits on size, memory and time."""
