"""What PACE's nodes share: topic names, input streams and the main loop."""
