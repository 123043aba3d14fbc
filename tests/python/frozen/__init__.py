"""Databases as earlier versions left them, and the means to freeze another."""
