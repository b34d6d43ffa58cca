"""One offline HTML page for checking a result by eye and by ear."""
