"""For colcon. The settings are in setup.cfg."""

from setuptools import setup

setup()
