"""Runs the conformance cases and races on the port, under a seeded scheduler."""
