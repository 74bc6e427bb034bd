"""Cells, their store and the processes that compute them. Knows nothing of networks."""
