"""A part is a target class, an estimator, a design, a noise law, a prior or an activation.

One mechanism finds each by name, `FILE.py:NAME`, `module:NAME` or as an object, checks it,
fingerprints it and ships it to workers. Nothing here imports NumPy until a part is used.
"""
