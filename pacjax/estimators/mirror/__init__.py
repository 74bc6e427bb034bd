"""Mirror averaging, sections 4.2 to 4.4: the mean of the posteriors of all prefixes."""
