"""Our games and tasks for other people's trainers. Each module needs its own library, so none is imported here."""
