"""Cells with their labels: in an .h5ad, in an AnnData or in a cellstream archive."""
