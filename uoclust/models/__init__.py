"""Speaker models and the clustering methods built on them."""
