"""What the workers do for the server. Each runs in the project's folder, and returns plain records."""
