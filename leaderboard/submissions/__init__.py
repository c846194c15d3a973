"""The files that teams upload."""
