"""Who the learner plays against: itself, its past, and fixed opponents."""
