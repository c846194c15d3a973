"""Reading an .h5ad file that a stranger wrote: its gene names, its labels and its rows."""
