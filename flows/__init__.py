"""Prefect flows and schedules: what runs, in which order."""
