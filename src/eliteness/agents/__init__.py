"""The server of the Model Context Protocol, through which agents search an index."""
