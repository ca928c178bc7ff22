"""Reading and writing the user's documents."""
