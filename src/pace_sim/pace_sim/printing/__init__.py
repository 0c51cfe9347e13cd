"""Printable files for a real cell. Shapes are built in metres and written in millimetres."""
