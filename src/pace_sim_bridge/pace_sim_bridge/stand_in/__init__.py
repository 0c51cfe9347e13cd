"""A simulated cell that behaves as the real drivers do, faults included, for rehearsing `real.launch.py`."""
