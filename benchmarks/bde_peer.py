"""`python bde_peer.py FILE` replaces the rows in an .npz file by sklearn-contrib-bde's draws.

It needs an older BlackJAX than ours, so `make benchmark` gives it an environment of its own.
"""

import sys
import time

import numpy as np
from bde import BdeRegressor
from bde.loss import GaussianNLL

# The settings of its README's regression example. Its defaults are only for a quick test.
SETTINGS = {"n_members": 8, "epochs": 200, "patience": 10, "warmup_steps": 5000, "n_samples": 2000}

if __name__ == "__main__":
    x, y, new = np.load(sys.argv[1]).values()
    start, centre, spread = time.process_time(), x.mean(axis=0), x.std(axis=0)
    model = BdeRegressor(hidden_layers=[16, 16], loss=GaussianNLL(), **SETTINGS)
    model.fit((x - centre) / spread, (y - y.mean()) / y.std())
    raw = np.concatenate(model.predict((new - centre) / spread, raw=True)).astype(float)
    centres, sigmas = (
        y.mean() + y.std() * raw[..., 0],
        y.std() * (np.logaddexp(0, raw[..., 1]) + 1e-6),
    )
    np.savez(sys.argv[1], centres, sigmas, time.process_time() - start)
