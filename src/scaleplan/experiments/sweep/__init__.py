"""Running a design through the user's trainer."""
