# Resampling images.
