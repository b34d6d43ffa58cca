"""What every layer uses: arrays, errors, options, compiled kernels, GMMs and K-means."""
