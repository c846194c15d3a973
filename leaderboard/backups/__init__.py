"""Backups: a folder with the database, the stored files, and a checksum of each."""
