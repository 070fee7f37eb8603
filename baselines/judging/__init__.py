"""Playing matches between policies, and the statistics of their results."""
