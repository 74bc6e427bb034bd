"""The network, its activations, the prior, and the data that it is fitted to."""
