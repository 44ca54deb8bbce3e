"""List the packages: pyproject.toml cannot find them across the five source folders."""

from setuptools import find_packages, setup

AT_THE_ROOT = ["flows", "tasks", "sql", "expectations"]
beside = find_packages(include=[f"{name}*" for name in AT_THE_ROOT])
setup(packages=[*find_packages("src"), *(f"fullsample.{name}" for name in beside)])
