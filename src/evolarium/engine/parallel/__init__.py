"""More cores and more machines: threads, processes and Dask."""
