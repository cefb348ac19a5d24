"""Listens to someone who is low or stressed."""
