"""Protocols, metrics and reports for recognition, registration and fusion."""
