"""Choosing the passage of each of some texts to show for a query, and writing it with its matches marked."""
