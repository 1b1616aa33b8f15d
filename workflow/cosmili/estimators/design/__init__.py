"""The distribution of a suite's parameters, learned where it is not the prior."""
