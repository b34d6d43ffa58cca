"""What a speaker is: the marginal likelihood of a sum of statistics."""
