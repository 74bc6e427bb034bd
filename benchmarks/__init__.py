"""Speed measurements. Run them on an idle machine: `make benchmark`."""
