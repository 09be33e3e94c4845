"""What the search page shows. Each view is made in one request, from one snapshot. These routes are not public."""
