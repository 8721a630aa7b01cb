"""Sources, which run kernels over the blocks of any input, and labelled results."""
