"""Where Dask runs, and every helper that builds a Dask graph by hand."""
