"""The operator's tools. They run beside `real.launch.py`, and move the arm only through its policy node's guard."""
