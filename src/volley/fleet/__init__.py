"""What the services and their launchers share, whatever the algorithm."""
