"""Running the service: its socket, connections, workers and log."""
