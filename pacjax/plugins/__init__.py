"""Parts: target classes, estimators, designs, noise laws, priors and activations.

One mechanism finds each by name, `FILE.py:NAME`, `module:NAME` or as an object, checks it,
fingerprints it and ships it to workers. Nothing here imports NumPy until a part is used.
"""
